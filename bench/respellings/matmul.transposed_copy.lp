// B is transposed first, so that both operands are read along their rows.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    float turned[N][K + 1];
    for (int k = 0; k < K; k++)
        for (int j = 0; j < N; j++)
            turned[j][k] = B[k][j];
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int k = 0; k < K; k++)
                sum += A[i][k] * turned[j][k];
            C[i][j] = sum;
        }
}
