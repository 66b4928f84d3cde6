// Dense linear algebra: a scaled product in i-k-j order, with the counters declared at the top.
// parallel: i j k
// case: ni=37 nj=45 nk=29 alpha=1.5 beta=1.2
// case: ni=70 nj=130 nk=600 alpha=1 beta=0 A=0..1 B=0..1
// case: ni=3 nj=2 nk=0 alpha=1 beta=2
void gemm_scaled(int ni, int nj, int nk, double alpha, double beta, double C[ni][nj], const double A[ni][nk],
                 const double B[nk][nj]) {
    int i, j, k;
    for (i = 0; i < ni; i++) {
        for (j = 0; j < nj; j++)
            C[i][j] *= beta;
        for (k = 0; k < nk; k++)
            for (j = 0; j < nj; j++)
                C[i][j] += alpha * A[i][k] * B[k][j];
    }
}
