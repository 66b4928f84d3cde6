// Solvers: a Cholesky factor, column by column, in flat storage with a leading dimension.
// parallel: d i k
// serial: j
// case: n=47 ld=50 a=0..1
// case: n=1 ld=1 a=0..1
void cholesky_columns(int n, int ld, double a[n * ld]) {
    for (int d = 0; d < n; d++)
        a[d * ld + d] += 2 * n;
    for (int j = 0; j < n; j++) {
        double pivot = a[j * ld + j];
        for (int k = 0; k < j; k++)
            pivot -= a[j * ld + k] * a[j * ld + k];
        a[j * ld + j] = sqrt(pivot);
        for (int i = j + 1; i < n; i++) {
            for (int k = 0; k < j; k++)
                a[i * ld + j] -= a[i * ld + k] * a[j * ld + k];
            a[i * ld + j] /= a[j * ld + j];
        }
    }
}
