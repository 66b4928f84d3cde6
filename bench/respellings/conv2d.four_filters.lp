// Four filters share each input, and the window is counted in the image's coordinates.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    for (int n = 0; n < N; n++)
        for (int k0 = 0; k0 < K; k0 += 4) {
            int filters = K - k0 < 4 ? K - k0 : 4;
            for (int h = 0; h < H; h++)
                for (int w = 0; w < W; w++) {
                    float acc[4] = {0, 0, 0, 0};
                    for (int c = 0; c < C; c++)
                        for (int y = h; y < h + 3; y++)
                            for (int x = w; x < w + 3; x++) {
                                float pixel = in[n][c][y][x];
                                for (int f = 0; f < filters; f++)
                                    acc[f] += pixel * weights[k0 + f][c][y - h][x - w];
                            }
                    for (int f = 0; f < filters; f++)
                        out[n][k0 + f][h][w] = acc[f];
                }
        }
}
