// Whole blocks of 4 by 4 are moved through variables, and two plain nests take the edges.
// case: N=2 C=5 H=7 W=9
// case: N=1 C=70 H=3 W=45
// bench: N=1 C=8192 H=128 W=128
// bench: N=128 C=64 H=112 W=112
// bench: N=256 C=3 H=384 W=384
void transpose(int N, int C, int H, int W, const float in[N][C][H][W], float out[N][H][W][C]) {
    for (int n = 0; n < N; n++)
        for (int h = 0; h < H; h++) {
            int c;
            for (c = 0; c + 4 <= C; c += 4) {
                int w;
                for (w = 0; w + 4 <= W; w += 4)
                    for (int a = 0; a < 4; a++) {
                        out[n][h][w + a][c] = in[n][c][h][w + a];
                        out[n][h][w + a][c + 1] = in[n][c + 1][h][w + a];
                        out[n][h][w + a][c + 2] = in[n][c + 2][h][w + a];
                        out[n][h][w + a][c + 3] = in[n][c + 3][h][w + a];
                    }
                for (; w < W; w++)
                    for (int b = 0; b < 4; b++)
                        out[n][h][w][c + b] = in[n][c + b][h][w];
            }
            for (; c < C; c++)
                for (int w = 0; w < W; w++)
                    out[n][h][w][c] = in[n][c][h][w];
        }
}
