// These look like plain minima and maxima, but an earlier iteration decides what a later one may win.
// serial: i j k
// case: n=1 levels=-3..3
// case: n=500 levels=-3..3
// case: n=500 levels=sorted:-900..900
void near_contests(int n, const int levels[n], int results[4]) {
    int low = INT_MAX, high = INT_MIN;
    for (int i = n - 1; i >= 0; i--) {
        if (levels[i] < low) low = levels[i];
        else if (levels[i] > high) high = levels[i];
    }
    results[0] = low;
    results[1] = high;

    int best = -1;
    for (int j = 0; j < n; j++)
        if (best < 0 || levels[j] < best) best = levels[j];
    results[2] = best;

    int recent = 0;
    for (int k = 0; k < n; k++)
        if (k % 100 == 0 || levels[k] > recent) recent = levels[k];
    results[3] = recent;
}
