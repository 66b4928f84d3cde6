// Dense linear algebra: A'(Ax), where one pass over A feeds a row sum and a column sum.
// parallel: i j
// case: m=301 n=77 A=0..1 x=0..1
// case: m=2 n=3000 A=0..1 x=0..1
void normal_equations(int m, int n, const double A[m][n], const double x[n], double y[n], double tmp[m]) {
    for (int i = 0; i < n; i++)
        y[i] = 0;
    for (int i = 0; i < m; i++) {
        tmp[i] = 0.0;
        for (int j = 0; j < n; j++)
            tmp[i] = tmp[i] + A[i][j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] = y[j] + A[i][j] * tmp[i];
    }
}
