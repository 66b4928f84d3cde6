// A recurrence in each row, and values that outlast any product of its factors.
// parallel: r s t
// scan: a b c d e
// case: rows=70 n=300 x=1..2
// case: rows=1 n=4100 x=1..2
// case: rows=200 n=3 x=1..2
void row_recurrences(int rows, int n, const float x[rows][n], float y[rows][n], double at[rows], long sums[rows][n],
                     double stuck[2][n]) {
    for (int r = 0; r < rows; r++)
        for (int a = 0; a < n; a++)
            if (a == 0) y[r][a] = x[r][a];
            else y[r][a] = 0.75f * y[r][a - 1] + x[r][a];
    for (int s = 0; s < rows; s++) {
        at[s] = 0;
        for (int b = 0; b < n; b++)
            at[s] = at[s] * 0.5 + x[s][b];
    }
    for (int t = 0; t < rows; t++)
        for (int c = 1; c < n; c++) {
            long left = sums[t][c - 1];
            sums[t][c] = (left > 50 ? left : 50);
        }
    double zero = 0, endless = INFINITY;
    for (int d = 0; d < n; d++)
        stuck[0][d] = zero = zero * 1e10 + (d == n - 1);
    for (int e = 0; e < n; e++)
        stuck[1][e] = endless = endless * 1e-10 + 1;
}
