// A convolution layer that keeps the image's size, and so tests for its border.
// parallel: n k y x
// case: N=1 K=13 C=2 H=5 W=7
// bench: N=29 K=120 C=100 H=57 W=55
void same_size_layer(int N, int K, int C, int H, int W, const float image[N][C][H][W], const float weights[K][C][3][3],
                     float out[N][K][H][W]) {
    for (int n = 0; n < N; n++)
        for (int k = 0; k < K; k++)
            for (int y = 0; y < H; y++)
                for (int x = 0; x < W; x++) {
                    float sum = 0;
                    for (int c = 0; c < C; c++)
                        for (int v = 0; v < 3; v++)
                            for (int u = 0; u < 3; u++) {
                                int row = y + v - 1, column = x + u - 1;
                                if (row >= 0 && row < H && column >= 0 && column < W)
                                    sum += image[n][c][row][column] * weights[k][c][v][u];
                            }
                    out[n][k][y][x] = sum;
                }
}
