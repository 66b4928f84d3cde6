// Extremes that start from their first candidate. A NaN that comes first stays, as it does in C.
// parallel: i j k row column point centre
// case: n=1 m=1 scores=0..5 levels=-3..3
// case: n=37 m=5 scores=0..3 levels=-3..3
// case: n=300 m=129 scores=0..1000 levels=-1000..1000
// case: n=300 m=2 scores=0..1 levels=-9..0
void best_so_far(int n, int m, const int scores[n][m], const int levels[n], int nearest[n], int places[6], float values[3]) {
    int cheapest = -1;
    float price = 0;
    for (int i = 0; i < n; i++) {
        float offer = scores[i][0] % 3 == 0 ? NAN : levels[i];
        if (levels[i] != 1 && (cheapest < 0 || offer < price)) {
            cheapest = i;
            price = offer;
        }
    }
    places[0] = cheapest;
    values[0] = isnan(price) ? -7777 : price;

    int lowest_positive = -1;
    for (int j = 0; j < n; j++)
        if (levels[j] > 0 && (lowest_positive == -1 || levels[j] <= levels[lowest_positive])) lowest_positive = j;
    places[1] = lowest_positive;

    int peak = 0, at = 0;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < m; column++)
            if ((row == 0 && column == 0) || -scores[row][column] > peak) {
                peak = -scores[row][column];
                at = row * m + column;
            }
    places[2] = at;
    values[1] = peak;

    int low = levels[0], high = levels[0], low_at = 0, high_at = 0;
    for (int k = 1; k < n; k++) {
        if (levels[k] < low) low = levels[k], low_at = k;
        else if (levels[k] > high) high = levels[k], high_at = k;
    }
    places[3] = low_at;
    places[4] = high_at;
    values[2] = high - low;

    for (int point = 0; point < n; point++) {
        bool found = false;
        int least = 0, chosen = 0;
        for (int centre = 0; centre < m; centre++) {
            int distance = scores[point][centre] == 0 ? INT_MAX : abs(scores[point][centre] - levels[point]);
            if (!found || distance < least) found = true, least = distance, chosen = centre;
        }
        nearest[point] = chosen;
    }
}
