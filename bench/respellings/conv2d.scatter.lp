// Each input pixel is added into the outputs that it reaches.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    for (int n = 0; n < N; n++)
        for (int k = 0; k < K; k++) {
            for (int h = 0; h < H; h++)
                for (int w = 0; w < W; w++)
                    out[n][k][h][w] = 0;
            for (int c = 0; c < C; c++)
                for (int y = 0; y < H + 2; y++)
                    for (int x = 0; x < W + 2; x++)
                        for (int r = 0; r < 3; r++)
                            for (int s = 0; s < 3; s++) {
                                int h = y - r, w = x - s;
                                if (h >= 0 && h < H && w >= 0 && w < W)
                                    out[n][k][h][w] += in[n][c][y][x] * weights[k][c][r][s];
                            }
        }
}
