// Blocked by counting tiles, and the first tile of k starts each cell.
// case: n=77
// bench: n=4096
#define TILE 32

void minplus(int n, const float A[n][n], const float B[n][n], float C[n][n]) {
    int tiles = (n + TILE - 1) / TILE;
    for (int ti = 0; ti < tiles; ti++)
        for (int tj = 0; tj < tiles; tj++)
            for (int tk = 0; tk < tiles; tk++)
                for (int i = ti * TILE; i < (ti + 1) * TILE && i < n; i++)
                    for (int j = tj * TILE; j < (tj + 1) * TILE && j < n; j++) {
                        float best = tk == 0 ? INFINITY : C[i][j];
                        for (int k = tk * TILE; k < (tk + 1) * TILE && k < n; k++) {
                            float through = A[i][k] + B[k][j];
                            best = through < best ? through : best;
                        }
                        C[i][j] = best;
                    }
}
