// Two rows and two columns at a time, with tests for an odd last one.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    for (int i = 0; i < M; i += 2)
        for (int j = 0; j < N; j += 2) {
            int i1 = i + 1 < M ? i + 1 : i, j1 = j + 1 < N ? j + 1 : j;
            float c00 = 0, c01 = 0, c10 = 0, c11 = 0;
            for (int k = 0; k < K; k++) {
                c00 += A[i][k] * B[k][j];
                c01 += A[i][k] * B[k][j1];
                c10 += A[i1][k] * B[k][j];
                c11 += A[i1][k] * B[k][j1];
            }
            C[i][j] = c00;
            if (j + 1 < N)
                C[i][j + 1] = c01;
            if (i + 1 < M)
                C[i + 1][j] = c10;
            if (i + 1 < M && j + 1 < N)
                C[i + 1][j + 1] = c11;
        }
}
