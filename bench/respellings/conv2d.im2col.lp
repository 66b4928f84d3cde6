// The patches of an image are unfolded into a matrix, which is then multiplied by the weights.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    float patches[C * 9][H * W];
    for (int n = 0; n < N; n++) {
        for (int c = 0; c < C; c++)
            for (int r = 0; r < 3; r++)
                for (int s = 0; s < 3; s++)
                    for (int h = 0; h < H; h++)
                        for (int w = 0; w < W; w++)
                            patches[(c * 3 + r) * 3 + s][h * W + w] = in[n][c][h + r][w + s];
        for (int k = 0; k < K; k++)
            for (int p = 0; p < H * W; p++) {
                float sum = 0;
                for (int q = 0; q < C * 9; q++)
                    sum += weights[k][q / 9][q / 3 % 3][q % 3] * patches[q][p];
                out[n][k][p / W][p % W] = sum;
            }
    }
}
