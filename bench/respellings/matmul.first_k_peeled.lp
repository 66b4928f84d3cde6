// The first k stores, and the others add, two at a time.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++)
            C[i][j] = K > 0 ? A[i][0] * B[0][j] : 0;
        int k = 1;
        for (; k + 1 < K; k += 2)
            for (int j = 0; j < N; j++)
                C[i][j] += A[i][k] * B[k][j] + A[i][k + 1] * B[k + 1][j];
        if (k < K)
            for (int j = 0; j < N; j++)
                C[i][j] += A[i][k] * B[k][j];
    }
}
