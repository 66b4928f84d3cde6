// The stencil is a table of 27 weights, most of them zero, which a test skips.
// case: steps=3 n=19
// case: steps=2 n=2
// bench: steps=2 n=512
// bench: steps=500 n=64
static const float WEIGHT[3][3][3] = {{{0, 0, 0}, {0, 0.1f, 0}, {0, 0, 0}},
                                      {{0, 0.1f, 0}, {0.1f, 0.4f, 0.1f}, {0, 0.1f, 0}},
                                      {{0, 0, 0}, {0, 0.1f, 0}, {0, 0, 0}}};

static void sweep(int n, float from[n][n][n], float to[n][n][n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                float sum = 0;
                for (int a = 0; a < 3; a++)
                    for (int b = 0; b < 3; b++)
                        for (int c = 0; c < 3; c++)
                            if (WEIGHT[a][b][c] != 0)
                                sum += WEIGHT[a][b][c] * from[i + a - 1][j + b - 1][k + c - 1];
                to[i][j][k] = sum;
            }
}

void heat3d(int steps, int n, float u[n][n][n], float v[n][n][n]) {
    for (int t = 0; t < steps; t++) {
        sweep(n, u, v);
        sweep(n, v, u);
    }
}
