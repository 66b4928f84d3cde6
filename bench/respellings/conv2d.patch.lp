// The patch of a pixel is gathered once, and then used for every filter.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    float patch[C * 9];
    for (int n = 0; n < N; n++)
        for (int h = 0; h < H; h++)
            for (int w = 0; w < W; w++) {
                int q = 0;
                for (int c = 0; c < C; c++)
                    for (int r = 0; r < 3; r++)
                        for (int s = 0; s < 3; s++)
                            patch[q++] = in[n][c][h + r][w + s];
                for (int k = 0; k < K; k++) {
                    float sum = 0;
                    for (int c = 0; c < C; c++)
                        for (int t = 0; t < 9; t++)
                            sum += patch[c * 9 + t] * weights[k][c][t / 3][t % 3];
                    out[n][k][h][w] = sum;
                }
            }
}
