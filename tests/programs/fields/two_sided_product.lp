// Solvers: the two products of a biconjugate gradient step, fused into one loop body.
// parallel: i j
// case: n=130 m=211 A=0..1 p=0..1 r=0..1
void two_sided_product(int n, int m, const double A[n][m], const double p[m], const double r[n], double s[m], double q[n]) {
    for (int j = 0; j < m; j++)
        s[j] = 0;
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) {
            s[j] += r[i] * A[i][j];
            q[i] += A[i][j] * p[j];
        }
    }
}
