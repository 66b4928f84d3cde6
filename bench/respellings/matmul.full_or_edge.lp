// A full tile has loops of constant length, and an edge tile takes a general path.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    for (int i0 = 0; i0 < M; i0 += 8)
        for (int j0 = 0; j0 < N; j0 += 8) {
            if (i0 + 8 <= M && j0 + 8 <= N) {
                float acc[8][8] = {{0}};
                for (int k = 0; k < K; k++)
                    for (int i = 0; i < 8; i++)
                        for (int j = 0; j < 8; j++)
                            acc[i][j] += A[i0 + i][k] * B[k][j0 + j];
                for (int i = 0; i < 8; i++)
                    for (int j = 0; j < 8; j++)
                        C[i0 + i][j0 + j] = acc[i][j];
            } else {
                for (int i = i0; i < i0 + 8 && i < M; i++)
                    for (int j = j0; j < j0 + 8 && j < N; j++) {
                        float sum = 0;
                        for (int k = 0; k < K; k++)
                            sum += A[i][k] * B[k][j];
                        C[i][j] = sum;
                    }
            }
        }
}
