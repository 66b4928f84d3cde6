// One iteration stands between the others.
// parallel: a b c d e f g i j
// serial: k
// case: n=700 m=40 p=300 q=20 dist=1..50
// case: n=701 m=35 p=700 q=700 dist=-2..50
// case: n=1 m=1 p=0 q=0 dist=1..50
void split_ranges(int n, int m, int p, int q, unsigned A[n], unsigned B[n], unsigned C[n], unsigned grid[m][m], long dist[m][m]) {
    for (int a = n - 1; a >= 0; a--)
        A[a] = A[a] * A[p] + 1;
    for (int b = 0; b < n; b++)
        B[b] = B[n - 1 - b] * B[b] + b;
    for (int c = 0; c < n; c++)
        C[c] = C[c] * C[p] + C[q] * C[q];
    unsigned scale = 3;
    for (int d = 0; d < n; d++) {
        if (d == q) scale = scale * scale + A[d];
        A[d] *= scale;
    }
    for (int e = 0; e < m; e++)
        for (int f = 0; f < m; f++)
            grid[e][f] = grid[e][f] * grid[e][e] + 1;
    for (int g = 0; g < n; g++)
        B[g] -= B[0] >> 1;
    for (int k = 0; k < m / 8; k++)
        for (int i = 0; i < m; i++)
            for (int j = 0; j < m; j++)
                if (dist[i][k] + dist[k][j] < dist[i][j]) dist[i][j] = dist[i][k] + dist[k][j];
}
