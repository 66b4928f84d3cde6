// Tables that every iteration fills anew, and one that passes its values on.
// parallel: t u
// serial: w
// wavefront: i j a b c d
// case: count=5 n=40 m=35
// case: count=3 n=2 m=1
// case: count=0 n=3 m=3
void reused_tables(int count, int n, int m, const unsigned p[n], const unsigned q[count][m], unsigned ends[3][count]) {
    unsigned cost[n][m], path[n + 1][m + 1], bordered[n + 1][m + 1], kept[n + 1][m + 1];
    for (int t = 0; t < count; t++) {
        for (int y = 0; y < n; y++)
            for (int x = 0; x < m; x++)
                cost[y][x] = p[y] * q[t][x];
        for (int y = 0; y <= n; y++)
            path[y][0] = y + t;
        for (int x = 1; x <= m; x++)
            path[0][x] = x;
        for (int i = 1; i <= n; i++)
            for (int j = 1; j <= m; j++)
                path[i][j] = cost[i - 1][j - 1] + (path[i - 1][j] ^ path[i][j - 1] >> 1) + path[i - 1][j - 1];
        ends[0][t] = path[n][m];
    }
    for (int y = 0; y <= n; y++)
        for (int x = 0; x <= m; x++)
            bordered[y][x] = kept[y][x] = 3 * x + y;
    for (int u = count - 1; u >= 0; u--) {
        for (int a = 1; a <= n; a++)
            for (int b = 1; b <= m; b++)
                bordered[a][b] = q[u][b - 1] + (bordered[a - 1][b] ^ bordered[a][b - 1] >> 1);
        ends[1][u] = bordered[n][m];
    }
    for (int w = 0; w < count; w++) {
        for (int c = 1; c < n; c++)
            for (int d = 1; d <= m; d++)
                kept[c][d] = q[w][d - 1] + (kept[c + 1][d] ^ kept[c][d - 1] >> 1) + kept[c - 1][d];
        ends[2][w] = kept[n - 1][m];
    }
}
