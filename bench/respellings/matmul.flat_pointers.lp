// Blocked over flat pointers, after a memset.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
#include <string.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    const float *a = &A[0][0], *b = &B[0][0];
    float *c = &C[0][0];
    memset(c, 0, sizeof(float) * M * N);
    for (int kk = 0; kk < K; kk += 64)
        for (int jj = 0; jj < N; jj += 64)
            for (int i = 0; i < M; i++) {
                float *row = c + i * N;
                for (int k = kk; k < MIN(kk + 64, K); k++) {
                    const float scale = a[i * K + k], *from = b + k * N;
                    for (int j = jj; j < MIN(jj + 64, N); j++)
                        row[j] += scale * from[j];
                }
            }
}
