// A panel of B is packed for each block of k and j, and a helper multiplies four rows by it.
// case: M=67 N=45 K=91
// case: M=130 N=260 K=8
// case: M=5 N=3 K=0
// bench: M=4096 N=4096 K=4096
// bench: M=1000 N=1001 K=1003
#define KC 128
#define NC 64
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void matmul(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N]) {
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            C[i][j] = 0;
    float panel[KC * NC];
    for (int jc = 0; jc < N; jc += NC) {
        int nb = MIN(NC, N - jc);
        for (int kc = 0; kc < K; kc += KC) {
            int kb = MIN(KC, K - kc);
            for (int k = 0; k < kb; k++)
                for (int j = 0; j < nb; j++)
                    panel[k * NC + j] = B[kc + k][jc + j];
            int i = 0;
            for (; i + 4 <= M; i += 4)
                for (int k = 0; k < kb; k++) {
                    float a0 = A[i][kc + k], a1 = A[i + 1][kc + k], a2 = A[i + 2][kc + k], a3 = A[i + 3][kc + k];
                    for (int j = 0; j < nb; j++) {
                        float b = panel[k * NC + j];
                        C[i][jc + j] += a0 * b;
                        C[i + 1][jc + j] += a1 * b;
                        C[i + 2][jc + j] += a2 * b;
                        C[i + 3][jc + j] += a3 * b;
                    }
                }
            for (; i < M; i++)
                for (int k = 0; k < kb; k++)
                    for (int j = 0; j < nb; j++)
                        C[i][jc + j] += A[i][kc + k] * panel[k * NC + j];
        }
    }
}
