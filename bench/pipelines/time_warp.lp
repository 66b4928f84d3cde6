// Dynamic time warping of a spoken word against each template, in two tables that every template reuses.
// case: templates=3 n=21 m=34 bands=5
// bench: templates=512 n=400 m=500 bands=12
static float least(float a, float b, float c) { return fminf(a, fminf(b, c)); }

void time_warp(int templates, int n, int m, int bands, const float word[n][bands],
               const float known[templates][m][bands], float distance[templates]) {
    float cost[n][m], path[n + 1][m + 1];
    for (int t = 0; t < templates; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                float squared = 0;
                for (int b = 0; b < bands; b++) {
                    float gap = word[i][b] - known[t][j][b];
                    squared += gap * gap;
                }
                cost[i][j] = sqrtf(squared);
            }
        path[0][0] = 0;
        for (int i = 1; i <= n; i++)
            path[i][0] = INFINITY;
        for (int j = 1; j <= m; j++)
            path[0][j] = INFINITY;
        for (int i = 1; i <= n; i++)
            for (int j = 1; j <= m; j++)
                path[i][j] = cost[i - 1][j - 1] + least(path[i - 1][j], path[i][j - 1], path[i - 1][j - 1]);
        distance[t] = path[n][m] / (n + m);
    }
}
