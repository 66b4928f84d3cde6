// Each row of the result is built through pointers to the rows that it needs.
// case: M=67 N=45 K=91
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
#include <string.h>

void matmul(int M, int N, int K, const float A[M * K], const float B[K * N], float C[M * N]) {
    const float *a, *b;
    float *c;
    for (int i = 0; i < M; i++) {
        a = A + i * K;
        c = C + i * N;
        memset(c, 0, N * sizeof *c);
        for (int k = 0; k < K; k++) {
            b = B + k * N;
            for (int j = 0; j < N; j++)
                c[j] += a[k] * b[j];
        }
    }
}
