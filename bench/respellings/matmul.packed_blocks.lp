// Blocks of both operands are packed, padded with zeros, and multiplied into a block of sums.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
#define T 32

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    for (int i0 = 0; i0 < M; i0 += T)
        for (int j0 = 0; j0 < N; j0 += T) {
            float a[T][T], b[T][T], c[T][T] = {{0}};
            for (int k0 = 0; k0 < K; k0 += T) {
                for (int i = 0; i < T; i++)
                    for (int k = 0; k < T; k++)
                        a[i][k] = i0 + i < M && k0 + k < K ? A[i0 + i][k0 + k] : 0;
                for (int k = 0; k < T; k++)
                    for (int j = 0; j < T; j++)
                        b[k][j] = k0 + k < K && j0 + j < N ? B[k0 + k][j0 + j] : 0;
                for (int i = 0; i < T; i++)
                    for (int k = 0; k < T; k++)
                        for (int j = 0; j < T; j++)
                            c[i][j] += a[i][k] * b[k][j];
            }
            for (int i = 0; i < T && i0 + i < M; i++)
                for (int j = 0; j < T && j0 + j < N; j++)
                    C[i0 + i][j0 + j] = c[i][j];
        }
}
