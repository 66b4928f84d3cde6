// Each column of B is copied to a contiguous buffer, and a helper takes the dot products.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
static float inner(int n, const float x[], const float y[]) {
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += x[k] * y[k];
    return sum;
}

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    float column[K];
    for (int j = 0; j < N; j++) {
        for (int k = 0; k < K; k++)
            column[k] = B[k][j];
        for (int i = 0; i < M; i++)
            C[i][j] = inner(K, A[i], column);
    }
}
