// Each block passes through a small square buffer, so that both sides walk memory in order.
// case: N=2 C=5 H=7 W=9
// case: N=1 C=70 H=3 W=45
// bench: N=1 C=8192 H=128 W=128
// bench: N=128 C=64 H=112 W=112
// bench: N=256 C=3 H=384 W=384
#define BLOCK 32
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void transpose(int N, int C, int H, int W, const float in[N][C][H][W], float out[N][H][W][C]) {
    float tile[BLOCK][BLOCK];
    for (int n = 0; n < N; n++)
        for (int c0 = 0; c0 < C; c0 += BLOCK)
            for (int p0 = 0; p0 < H * W; p0 += BLOCK) {
                int channels = MIN(BLOCK, C - c0), pixels = MIN(BLOCK, H * W - p0);
                for (int c = 0; c < channels; c++)
                    for (int p = 0; p < pixels; p++)
                        tile[p][c] = in[n][c0 + c][(p0 + p) / W][(p0 + p) % W];
                for (int p = 0; p < pixels; p++)
                    for (int c = 0; c < channels; c++)
                        out[n][(p0 + p) / W][(p0 + p) % W][c0 + c] = tile[p][c];
            }
}
