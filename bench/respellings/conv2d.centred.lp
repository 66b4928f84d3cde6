// The window is centred, and the first channel stores where the others add.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    for (int n = 0; n < N; n++)
        for (int c = 0; c < C; c++)
            for (int k = 0; k < K; k++)
                for (int h = 1; h <= H; h++)
                    for (int w = 1; w <= W; w++) {
                        float sum = 0;
                        for (int dy = -1; dy <= 1; dy++)
                            for (int dx = -1; dx <= 1; dx++)
                                sum += in[n][c][h + dy][w + dx] * weights[k][c][dy + 1][dx + 1];
                        out[n][k][h - 1][w - 1] = (c == 0 ? 0 : out[n][k][h - 1][w - 1]) + sum;
                    }
}
