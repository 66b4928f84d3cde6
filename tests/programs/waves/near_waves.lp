// Each nest is one step away from a wavefront, or from one whose tiles may keep copies.
// serial: a b c d e f g h
// wavefront: i j k l
// case: n=70 m=67 at=0..67
// case: n=2 m=2 at=0..2
static unsigned mix(unsigned x, unsigned y) { return (x ^ x >> 7) * 40503u + y; }

void near_waves(int n, int m, const int at[m], unsigned A[n][m], unsigned B[n * m], unsigned C[n][m], unsigned D[n][m],
                unsigned E[n][m], unsigned F[n + m], unsigned two[2][m], unsigned G[n][m]) {
    for (int a = 1; a < n; a++)
        for (int b = 1; b < m; b++)
            A[a][b] = mix(A[a][b - 1], A[a - 1][m - b]);
    for (int c = 1; c < n; c++)
        for (int d = 0; d < m; d++)
            B[c * m + d] = mix(B[c * m + d - 1], B[(c - 1) * m + d]);
    for (int e = 1; e < n; e++)
        for (int f = 1; f < m; f++)
            C[e][f] = mix(C[e][f - 1], C[e - 1][at[f]]);
    unsigned state = 1;
    for (int g = 1; g < n; g++)
        for (int h = 1; h < m; h++)
            D[g][h] = state = mix(state, D[g - 1][h]);
    for (int i = 1; i < n; i++)
        for (int j = 1; j < m; j++)
            if (E[i - 1][j] & 1) E[i][j] = mix(E[i][j - 1], E[i][j / 2] + E[i / 2][j]);
    for (int k = 1; k < n; k++)
        for (int l = 1; l < m; l++)
            two[k % 2][l] = mix(two[k % 2][l - 1], two[(k - 1) % 2][l - 1]);
    for (int t = 0; t < n / 20; t++)
        for (int u = 1; u < n; u++)
            for (int v = 1; v < m; v++)
                G[u][v] = mix(G[u][v - 1] + G[u - 1][v], G[0][0] + G[u][m - 1]) + F[u + v];
}
