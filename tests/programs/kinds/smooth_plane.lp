// A nine-point stencil on doubles.
// parallel: i j
// case: n=43 m=71
// bench: n=9001 m=8999
void smooth_plane(int n, int m, const double in[n][m], double out[n - 2][m - 2]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            out[i - 1][j - 1] = 0.25 * in[i][j] + 0.125 * (in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1]) +
                                0.0625 * (in[i - 1][j - 1] + in[i - 1][j + 1] + in[i + 1][j - 1] + in[i + 1][j + 1]);
}
