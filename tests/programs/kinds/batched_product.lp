// Many matrix products in double precision.
// parallel: b i j k
// case: batch=3 M=35 N=21 K=19
// bench: batch=61 M=381 N=379 K=517
// bench: batch=1 M=4001 N=3989 K=4003
// bench: batch=1 M=701 N=691 K=709
void batched_product(int batch, int M, int N, int K, const double A[batch][M][K], const double B[batch][K][N],
                     double C[batch][M][N]) {
    for (int b = 0; b < batch; b++)
        for (int i = 0; i < M; i++)
            for (int j = 0; j < N; j++) {
                double sum = 0;
                for (int k = 0; k < K; k++)
                    sum += A[b][i][k] * B[b][k][j];
                C[b][i][j] = sum;
            }
}
