// Three loops over offsets visit the 27 neighbours, and a test keeps the six nearest.
// case: steps=3 n=19
// case: steps=2 n=2
// bench: steps=2 n=512
// bench: steps=500 n=64
static void sweep(int n, float from[n][n][n], float to[n][n][n]) {
    for (int k = 1; k < n - 1; k++)
        for (int j = 1; j < n - 1; j++)
            for (int i = 1; i < n - 1; i++) {
                float around = 0;
                for (int a = -1; a <= 1; a++)
                    for (int b = -1; b <= 1; b++)
                        for (int c = -1; c <= 1; c++)
                            if (abs(a) + abs(b) + abs(c) == 1)
                                around += from[i + a][j + b][k + c];
                to[i][j][k] = 0.4f * from[i][j][k] + 0.1f * around;
            }
}

void heat3d(int steps, int n, float u[n][n][n], float v[n][n][n]) {
    for (int t = 0; t < steps; t++) {
        sweep(n, u, v);
        sweep(n, v, u);
    }
}
