// Running values and lists that start anew in each row.
// parallel: i j row column point other
// case: n=1 m=1 room=1 values=-9..10
// case: n=9 m=31 room=3 values=-9..10
// case: n=11 m=32 room=0 values=-9..10
// case: n=19 m=777 room=300 values=-9..10
// case: n=3 m=9001 room=4000 values=-9..10
void row_scans(int n, int m, int room, const int values[n][m], float shares[n][m], long drops[n][2], int lists[n][room],
               int lengths[n]) {
    for (int i = 0; i < n; i++) {
        float whole = 1, so_far = 0;
        for (int j = 0; j < m; j++) whole += abs(values[i][j]);
        for (int j = 0; j < m; j++) {
            so_far += abs(values[i][j]);
            shares[i][j] = so_far / whole;
        }
    }

    for (int row = 0; row < n; row++) {
        long peak = -3, deepest = -1, at = -1;
        for (int column = m - 1; column >= 0; column--) {
            if (values[row][column] > peak) peak = values[row][column];
            if (peak - values[row][column] > deepest) {
                deepest = peak - values[row][column];
                at = column;
            }
        }
        drops[row][0] = deepest + 100 * peak;
        drops[row][1] = at;
    }

    for (int point = 0; point < n; point++) {
        int count = 0;
        for (int other = 0; other < m; other++)
            if (values[point][other] > 2 && count < room) lists[point][count++] = other;
        lengths[point] = count;
    }
}
