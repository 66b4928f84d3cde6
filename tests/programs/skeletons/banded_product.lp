// A K loop whose two ends move with the row, in double precision, added to what is there.
// parallel: i j k
// case: n=150 m=70 reach=40
// case: n=33 m=9 reach=2
// case: n=20 m=6 reach=-1
void banded_product(int n, int m, int reach, const double a[n][n], const double b[n][m], double c[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = i - reach > 0 ? i - reach : 0; k < (i + reach + 1 < n ? i + reach + 1 : n); k++)
                c[i][j] += a[i][k] * b[k][j];
}
