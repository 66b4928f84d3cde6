// Inputs that each add to a window of outputs: a full convolution, a correlation, a layer's gradients and an upsampling.
// parallel: i j k y x r s c u v
// case: n=70 m=45 h=5 w=9 a=-9..10 b=-9..10 full=-9..10 lags=-9..10 g=whole:-3..4 f=whole:-3..4 image=whole:-3..4
// case: n=3 m=300 h=1 w=40 a=-9..10 b=-9..10 full=-9..10 lags=-9..10 g=whole:-3..4 f=whole:-3..4 image=whole:-3..4
// case: n=0 m=4 h=0 w=2 a=-9..10 b=-9..10 full=-9..10 lags=-9..10 g=whole:-3..4 f=whole:-3..4 image=whole:-3..4
// case: n=5 m=0 h=2 w=0 a=-9..10 b=-9..10 full=-9..10 lags=-9..10 g=whole:-3..4 f=whole:-3..4 image=whole:-3..4
void spread_windows(int n, int m, int h, int w, const int a[n], const int b[m], long full[n + m], int lags[n + m],
                    const float g[20][h][w], const float f[20][3][3], const float image[h + 2][w + 2],
                    float of_image[(h + 2) * (w + 2)], float of_f[20][3][3], float large[2 * h + 1][2 * w + 1]) {
    for (int i = 0; i < n; i++) {
        const long scale = a[i];
        for (int j = 0; j < m; j++) full[i + j] += scale * b[j];
    }
    for (int k = 1; k < n; k++)
        for (int c = 0; c < m; c++)
            if (a[k] != 0) lags[m + k - c - 1] ^= a[k] * b[c];
    for (int k = 0; k < 20; k++)
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++)
                for (int r = 0; r < 3; r++)
                    for (int s = 0; s < 3; s++) {
                        of_f[k][r][s] += g[k][y][x] * image[y + r][x + s];
                        of_image[(y + r) * (w + 2) + x + s] += g[k][y][x] * f[k][r][s];
                    }
    for (int u = 0; u < 3; u++)
        for (int v = 0; v < 3; v++)
            for (int y = 0; y < h; y++)
                for (int x = 0; x < w; x++) large[2 * y + u][2 * x + v] += g[0][y][x] * f[0][u][v];
}
