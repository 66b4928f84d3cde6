// Blocked twice, and the first block of k clears each element.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    if (K == 0)
        for (int i = 0; i < M; i++)
            for (int j = 0; j < N; j++)
                C[i][j] = 0;
    for (int j2 = 0; j2 < N; j2 += 256)
        for (int k2 = 0; k2 < K; k2 += 128)
            for (int i1 = 0; i1 < M; i1 += 16)
                for (int j1 = j2; j1 < MIN(j2 + 256, N); j1 += 16)
                    for (int i = i1; i < MIN(i1 + 16, M); i++)
                        for (int j = j1; j < MIN(j1 + 16, N); j++) {
                            float sum = 0;
                            for (int k = k2; k < MIN(k2 + 128, K); k++)
                                sum += A[i][k] * B[k][j];
                            if (k2 == 0)
                                C[i][j] = sum;
                            else
                                C[i][j] += sum;
                        }
}
