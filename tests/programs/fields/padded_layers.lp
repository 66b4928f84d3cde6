// Convolutions that test for the border, in both layouts. An infinite weight shows a product that should be skipped.
// parallel: n k y x b row column f
// case: N=1 K=1 C=1 H=1 W=1 R=1 stride=1
// case: N=2 K=13 C=3 H=7 W=9 R=3 stride=1 image=whole:-5..6 weights=whole:-5..6
// case: N=3 K=70 C=5 H=11 W=13 R=5 stride=2 image=whole:-5..6 weights=whole:-5..6
// case: N=1 K=12 C=40 H=4 W=4 R=7 stride=3 image=whole:-5..6 weights=whole:-5..6
void padded_layers(int N, int K, int C, int H, int W, int R, int stride, const float image[N * C * H * W],
                   const float weights[K * C * R * R], float steep[K][C][R][R], float planar[N][K][H][W],
                   float interleaved[N][H / stride][W / stride][K]) {
    for (int k = 0; k < K; k++)
        for (int c = 0; c < C; c++)
            for (int v = 0; v < R; v++)
                for (int u = 0; u < R; u++)
                    steep[k][c][v][u] = k == 5 && v == 0 ? -INFINITY : weights[((k * C + c) * R + v) * R + u];

    for (int n = 0; n < N; n++)
        for (int k = 0; k < K; k++)
            for (int y = 0; y < H; y++)
                for (int x = 0; x < W; x++) {
                    float sum = 0;
                    for (int c = 0; c < C; c++)
                        for (int v = 0; v < R; v++) {
                            int from_y = y + v - R / 2;
                            if (from_y < 0 || from_y >= H) continue;
                            for (int u = 0; u < R; u++) {
                                int from_x = x + u - R / 2;
                                if (from_x >= 0 && from_x < W)
                                    sum += image[((n * C + c) * H + from_y) * W + from_x] * steep[k][c][v][u];
                            }
                        }
                    planar[n][k][y][x] = isfinite(sum) ? sum : 12345;
                }

    for (int b = 0; b < N; b++)
        for (int row = 0; row < H / stride; row++)
            for (int column = 0; column < W / stride; column++)
                for (int f = 0; f < K; f++) {
                    float sum = 0;
                    for (int v = 0; v < R; v++)
                        for (int u = 0; u < R; u++)
                            for (int c = 0; c < C; c++) {
                                int y = row * stride + v - 1, x = column * stride + u - 1;
                                float pixel = y >= 0 && y < H && x >= 0 && x < W ? image[((b * H + y) * W + x) * C + c] : 0;
                                sum += pixel * weights[((v * R + u) * C + c) * K + f];
                            }
                    interleaved[b][row][column][f] = sum;
                }
}
