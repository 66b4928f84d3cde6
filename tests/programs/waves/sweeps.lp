// Relaxations in place, with sweeps that follow one another through the grid, and tables of three dimensions.
// wavefront: t i j k l x y z a b c d e f
// serial: t i j s k l
// case: steps=3 n=140 m=75 u=1..2
// case: steps=5 n=9 m=4 u=1..2
// case: steps=2 n=33 m=33 u=1..2
// case: steps=0 n=0 m=3 u=1..2
void sweeps(int steps, int n, int m, double u[n][m], float v[n][m], const float source[n][m], unsigned cube[steps + 1][n][m],
            unsigned many[steps][n][m], float warped[n + 1][m + 1], unsigned char pixels[n][m], int errors[n + 1][m + 2], double sums[2]) {
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i][j] = (u[i - 1][j - 1] + u[i - 1][j] + u[i - 1][j + 1] + u[i][j - 1] + u[i][j] + u[i][j + 1] +
                           u[i + 1][j - 1] + u[i + 1][j] + u[i + 1][j + 1]) / 9;
    for (int s = 0; s < steps; s++) {
        double change = 0;
        for (int k = 1; k < n - 1; k++)
            for (int l = 1; l < m - 1; l++) {
                float next = 0.25f * (v[k - 1][l] + v[k + 1][l] + v[k][l - 1] + v[k][l + 1] + source[k][l]);
                change += fabsf(next - v[k][l]);
                v[k][l] = next;
            }
        sums[s % 2] = change;
    }
    for (int x = 1; x <= steps; x++)
        for (int y = 1; y < n; y++)
            for (int z = 1; z < m; z++)
                cube[x][y][z] = cube[x - 1][y][z] * cube[x][y][z - 1] + (cube[x][y - 1][z] ^ cube[x - 1][y - 1][z - 1]);
    for (int w = 0; w < steps; w++) {
        for (int a = 1; a < n; a++)
            for (int b = 1; b < m; b++)
                many[w][a][b] += many[w][a - 1][b] ^ many[w][a][b - 1] >> 1;
        cube[w][0][0] = many[w][n - 1][m - 1];
    }
    for (int c = 1; c <= n; c++)
        for (int d = c - 20 > 1 ? c - 20 : 1; d <= (c + 20 < m ? c + 20 : m); d++)
            warped[c][d] = fabsf(source[c - 1][0] - source[0][d - 1]) +
                           fminf(warped[c - 1][d - 1], fminf(warped[c - 1][d], warped[c][d - 1]));
    for (int e = 0; e < n; e++)
        for (int f = 0; f < m; f++) {
            int level = pixels[e][f] + errors[e][f + 1] / 16, error = level - (level > 50 ? 100 : 0);
            pixels[e][f] = level > 50;
            errors[e][f + 2] += 7 * error;
            errors[e + 1][f] += 3 * error;
            errors[e + 1][f + 1] += 5 * error;
            errors[e + 1][f + 2] += error;
        }
}
