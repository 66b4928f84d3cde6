// Counters that stay within their types, although a count of steps times the step does not.
// parallel: i j k u v
// case: n=4000 low=-2000000000 high=2000000000 far=-9000000000000000000
// case: n=3 low=-2146999999 high=-2143000000 far=0
// case: n=0 low=2000000000 high=-2000000000 far=5
void closed_forms(int n, int low, int high, long far, int signs[4][n], int marks[4001], int pairs[4001], long ends[6]) {
    int rising = low, falling = high;
    long wide = far;
    short wraps = 7;
    for (int i = 0; i < n; i++) {
        signs[0][i] = rising >= 0;
        signs[1][i] = falling < 0;
        signs[2][i] = wide >= 0 && far < 0;
        signs[3][i] = wraps;
        rising += 1000000;
        falling -= 400000;
        falling -= 600000;
        wide += far < 0 ? 4000000000000000 : 1;
        wraps += 1000003;
    }
    ends[0] = rising, ends[1] = falling, ends[2] = wide, ends[3] = wraps;

    int at = 0, sign = 1;
    for (int j = low; j < high; j += 1000000) {
        marks[at++] = j > 0 ? sign : j / 1000000;
        sign = -sign;
    }
    ends[4] = at;
    long above = 0;
    for (int k = high; k > low; k -= 1000000)
        above += k < 0;
    ends[5] = above;

    int level = low;
    for (int u = 0; u < 2; u++)
        for (int v = 0; v < n / 2; v++) {
            pairs[u * (n / 2) + v] = level > 0;
            level += 1000000;
        }
}
