// A block of 4 by 4 sums stays in registers, and plain loops take the edges.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
static float element(int M, int N, int K, const float A[M][K], const float B[K][N], int i, int j) {
    float sum = 0;
    for (int k = 0; k < K; k++)
        sum += A[i][k] * B[k][j];
    return sum;
}

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    int M4 = M - M % 4, N4 = N - N % 4;
    for (int i = 0; i < M4; i += 4)
        for (int j = 0; j < N4; j += 4) {
            float c[4][4] = {{0}};
            for (int k = 0; k < K; k++)
                for (int u = 0; u < 4; u++)
                    for (int v = 0; v < 4; v++)
                        c[u][v] += A[i + u][k] * B[k][j + v];
            for (int u = 0; u < 4; u++)
                for (int v = 0; v < 4; v++)
                    C[i + u][j + v] = c[u][v];
        }
    for (int i = 0; i < M4; i++)
        for (int j = N4; j < N; j++)
            C[i][j] = element(M, N, K, A, B, i, j);
    for (int i = M4; i < M; i++)
        for (int j = 0; j < N; j++)
            C[i][j] = element(M, N, K, A, B, i, j);
}
