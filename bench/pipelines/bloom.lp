// Adds a glow to bright areas: threshold at half size, a separable blur, then upsample, add and tone-map.
// case: h=7 w=19 threshold=0.4 image=0..1
// bench: h=2160 w=3840 threshold=0.4 image=0..1
static const float TAPS[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

static int clamp(int v, int n) { return v < 0 ? 0 : v >= n ? n - 1 : v; }

void bloom(int h, int w, float threshold, const float image[3][2 * h][2 * w], float out[3][2 * h][2 * w]) {
    float bright[h][w], across[h][w], glow[h][w];
    for (int c = 0; c < 3; c++) {
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                float mean = 0.25f * (image[c][2 * y][2 * x] + image[c][2 * y][2 * x + 1] +
                                      image[c][2 * y + 1][2 * x] + image[c][2 * y + 1][2 * x + 1]);
                bright[y][x] = fmaxf(mean - threshold, 0);
            }
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                across[y][x] = 0;
                for (int k = -2; k <= 2; k++)
                    across[y][x] += TAPS[k + 2] * bright[y][clamp(x + k, w)];
            }
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                glow[y][x] = 0;
                for (int k = -2; k <= 2; k++)
                    glow[y][x] += TAPS[k + 2] * across[clamp(y + k, h)][x];
            }
        for (int y = 0; y < 2 * h; y++)
            for (int x = 0; x < 2 * w; x++) {
                float lit = image[c][y][x] + glow[y / 2][x / 2];
                out[c][y][x] = lit / (1 + lit);
            }
    }
}
