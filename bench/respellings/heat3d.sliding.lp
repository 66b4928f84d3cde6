// The three values along a row slide through variables, so that each is loaded once.
// case: steps=3 n=19
// case: steps=2 n=2
// bench: steps=2 n=512
// bench: steps=500 n=64
static void sweep(int n, float from[n][n][n], float to[n][n][n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            float west = from[i][j][0], here = from[i][j][1];
            for (int k = 1; k < n - 1; k++) {
                float east = from[i][j][k + 1];
                to[i][j][k] = 0.4f * here + 0.1f * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                                                    from[i][j + 1][k] + west + east);
                west = here;
                here = east;
            }
        }
}

void heat3d(int steps, int n, float u[n][n][n], float v[n][n][n]) {
    int t = 0;
    while (t++ < steps) {
        sweep(n, u, v);
        sweep(n, v, u);
    }
}
