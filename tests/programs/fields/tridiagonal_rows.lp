// Solvers: the Thomas algorithm on each row, with one work array of variable size for all rows.
// parallel: row
// serial: i
// scan: k
// case: rows=90 n=33 d=1..2
// case: rows=1 n=1 d=1..2
void tridiagonal_rows(int rows, int n, double d[rows][n]) {
    for (int row = 0; row < rows; row++) {
        double c[n];
        c[0] = -0.25;
        d[row][0] /= 4;
        for (int i = 1; i < n; i++) {
            double pivot = 4 + c[i - 1];
            c[i] = -1 / pivot;
            d[row][i] = (d[row][i] + d[row][i - 1]) / pivot;
        }
        for (int k = n - 2; k >= 0; k--)
            d[row][k] -= c[k] * d[row][k + 1];
    }
}
