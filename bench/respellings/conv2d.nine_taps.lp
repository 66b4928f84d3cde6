// The nine weights of a channel are held in variables while its plane is swept.
// case: N=2 K=5 C=3 H=9 W=11
// bench: N=32 K=128 C=128 H=56 W=56
void conv2d(int N, int K, int C, int H, int W, const float in[N][C][H + 2][W + 2],
            const float weights[K][C][3][3], float out[N][K][H][W]) {
    for (int n = 0; n < N; n++)
        for (int k = 0; k < K; k++) {
            for (int h = 0; h < H; h++)
                for (int w = 0; w < W; w++)
                    out[n][k][h][w] = 0;
            for (int c = 0; c < C; c++) {
                float w00 = weights[k][c][0][0], w01 = weights[k][c][0][1], w02 = weights[k][c][0][2];
                float w10 = weights[k][c][1][0], w11 = weights[k][c][1][1], w12 = weights[k][c][1][2];
                float w20 = weights[k][c][2][0], w21 = weights[k][c][2][1], w22 = weights[k][c][2][2];
                for (int h = 0; h < H; h++)
                    for (int w = 0; w < W; w++) {
                        float top = w00 * in[n][c][h][w] + w01 * in[n][c][h][w + 1] + w02 * in[n][c][h][w + 2];
                        float middle = w10 * in[n][c][h + 1][w] + w11 * in[n][c][h + 1][w + 1] + w12 * in[n][c][h + 1][w + 2];
                        float bottom = w20 * in[n][c][h + 2][w] + w21 * in[n][c][h + 2][w + 1] + w22 * in[n][c][h + 2][w + 2];
                        out[n][k][h][w] += top + middle + bottom;
                    }
            }
        }
}
