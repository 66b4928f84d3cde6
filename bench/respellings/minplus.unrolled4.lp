// Four minima run side by side.
// case: n=77
// bench: n=4096
static float smaller(float a, float b) { return b < a ? b : a; }

void minplus(int n, const float A[n][n], const float B[n][n], float C[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float m[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
            int k = 0;
            for (; k < (n & ~3); k += 4) {
                m[0] = smaller(m[0], A[i][k] + B[k][j]);
                m[1] = smaller(m[1], A[i][k + 1] + B[k + 1][j]);
                m[2] = smaller(m[2], A[i][k + 2] + B[k + 2][j]);
                m[3] = smaller(m[3], A[i][k + 3] + B[k + 3][j]);
            }
            for (; k < n; k++)
                m[0] = smaller(m[0], A[i][k] + B[k][j]);
            C[i][j] = smaller(smaller(m[0], m[1]), smaller(m[2], m[3]));
        }
}
