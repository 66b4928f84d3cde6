// Loops that read ahead of their stores, or whose statements stand in the wrong order.
// parallel: a b c d e f g h i j r
// case: rows=9 n=1100 shift=7 cost=1..40 v=-9..10
// case: rows=1 n=20 shift=-3 cost=1..40 v=-9..10
// case: rows=3 n=0 shift=0 cost=1..40 v=-9..10
void reordered_statements(int rows, int n, int shift, const int cost[rows], const int v[n], int A[n + 40], int B[n + 1], int C[n + 1],
                          int grid[rows + 1][n + 1], int best[n + 1], int totals[rows], float peaks[n]) {
    for (int a = 0; a < n; a++) {
        int sum = 0;
        for (int tap = 0; tap < rows; tap++)
            sum += cost[tap] * A[a + tap];
        A[a] = sum;
    }
    for (int b = 0; b < n; b++) {
        B[b] = v[b] * 3;
        C[b] = B[b] + B[b + 1];
    }
    for (int c = 1; c <= n; c++) {
        int twice = 2 * v[c - 1];
        if (twice > 0) B[c] = C[c - 1] ^ twice;
        C[c] = A[c] + twice;
    }
    for (int d = 0; d < rows; d++)
        for (int e = 0; e < n; e++)
            grid[d][e] = grid[d + 1][e] ^ grid[d][e + 1];
    for (int item = 0; item < rows; item++)
        for (int f = n; f >= cost[item]; f--)
            if (best[f - cost[item]] + item > best[f]) best[f] = best[f - cost[item]] + item;
    for (int r = 0; r < rows; r++) {
        totals[r] = grid[r][0];
        for (int g = 0; g < n; g++)
            grid[r][g] = grid[r][g + 1] - totals[r];
    }
    int level = 0;
    float peak = 0;
    for (int h = 0; h < n; h++) {
        level += v[h];
        peak = fmaxf(peak, level);
        peaks[h] = peak - level;
    }
    for (int i = n; i > 0; i--)
        C[i] = C[i - 1];
    for (int j = 5; j < n; j++)
        A[j] = A[j + shift] >> 1;
}
