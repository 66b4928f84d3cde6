// The two inner axes are blocked, and each block is swept from the first plane to the last.
// case: steps=3 n=19
// case: steps=2 n=2
// bench: steps=2 n=512
// bench: steps=500 n=64
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void sweep(int n, float from[n][n][n], float to[n][n][n]) {
    for (int jj = 1; jj < n - 1; jj += 16)
        for (int kk = 1; kk < n - 1; kk += 64)
            for (int i = 1; i < n - 1; i++)
                for (int j = jj; j < MIN(jj + 16, n - 1); j++)
                    for (int k = kk; k < MIN(kk + 64, n - 1); k++)
                        to[i][j][k] = 0.4f * from[i][j][k] +
                                      0.1f * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                                              from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]);
}

void heat3d(int steps, int n, float u[n][n][n], float v[n][n][n]) {
    for (int t = 0; t < 2 * steps; t++) {
        if (t % 2 == 0)
            sweep(n, u, v);
        else
            sweep(n, v, u);
    }
}
