// Rows with a branch, a shared sum, a list, a histogram or a periodic border. A few long ones must not get a block each.
// parallel: a b c d e i
// case: rows=2 n=17000 x=0..200
// case: rows=300 n=21 x=0..200
// case: rows=3 n=0
void held_rows(int rows, int n, const int x[rows][n], int scaled[rows][n], int peaks[rows][n], int levelled[rows][n],
               int ring[rows][n], long total[1]) {
    for (int a = 0; a < rows; a++) {
        int top = 0;
        for (int i = 0; i < n; i++)
            top = x[a][i] > top ? x[a][i] : top;
        if (top > 0)
            for (int i = 0; i < n; i++)
                scaled[a][i] = 1000 * x[a][i] / top;
    }
    long all = 0;
    for (int b = 0; b < rows; b++) {
        long sum = 0;
        for (int i = 0; i < n; i++)
            sum += ring[b][i];
        all += sum % 1000;
    }
    total[0] = all;
    for (int c = 0; c < rows; c++) {
        int count = 0;
        for (int i = 1; i < n - 1; i++)
            if (x[c][i] > x[c][i - 1] && x[c][i] > x[c][i + 1]) peaks[c][count++] = i;
    }
    for (int d = 0; d < rows; d++) {
        int below[256] = {0};
        for (int i = 0; i < n; i++)
            below[x[d][i]]++;
        for (int value = 1; value < 256; value++)
            below[value] += below[value - 1];
        for (int i = 0; i < n; i++)
            levelled[d][i] = 255L * below[x[d][i]] / n;
    }
    int flux[n + 1];
    for (int e = 0; e < rows; e++) {
        for (int i = 0; i < n; i++)
            flux[i] = ring[e][i] / 3;
        flux[n] = flux[0];
        for (int i = 0; i < n; i++)
            ring[e][i] -= flux[i + 1] - flux[i];
    }
}
