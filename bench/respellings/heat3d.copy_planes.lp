// The Laplacian of a row goes into a scratch row, axis by axis.
// case: steps=3 n=19
// case: steps=2 n=2
// bench: steps=2 n=512
// bench: steps=500 n=64
static void sweep(int n, float from[n][n][n], float to[n][n][n]) {
    float around[n];
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            for (int k = 1; k < n - 1; k++)
                around[k] = from[i - 1][j][k] + from[i + 1][j][k];
            for (int k = 1; k < n - 1; k++)
                around[k] += from[i][j - 1][k] + from[i][j + 1][k];
            for (int k = 1; k < n - 1; k++)
                around[k] += from[i][j][k - 1] + from[i][j][k + 1];
            for (int k = 1; k < n - 1; k++)
                to[i][j][k] = 0.4f * from[i][j][k] + 0.1f * around[k];
        }
}

void heat3d(int steps, int n, float u[n][n][n], float v[n][n][n]) {
    for (int t = 0; t < steps; t++) {
        sweep(n, u, v);
        sweep(n, v, u);
    }
}
