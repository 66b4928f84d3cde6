// Convolutions that skip the border in each usual way, with a weight that would turn a skipped term into a NaN.
// parallel: k x f at o p
// case: K=13 C=7 W=45 poisoned=-1 levels=0..4 gains=-128..128
// case: K=70 C=11 W=140 poisoned=9 levels=0..4 gains=-128..128
void poisoned_taps(int K, int C, int W, int poisoned, const float signal[C][W], float weights[K][C][5],
                   const uint8_t levels[C][W], const int8_t gains[K][C][5], float skipped[K][W], float zeroed[K][W],
                   int counted[K][W]) {
    if (poisoned >= 0) weights[poisoned][C / 2][0] = INFINITY;

    for (int k = 0; k < K; k++)
        for (int x = 0; x < W; x++) {
            float sum = 0;
            for (int c = 0; c < C; c++)
                for (int u = 0; u < 5; u++) {
                    if (x + u < 2 || x + u - 2 >= W) continue;
                    sum += weights[k][c][u] * signal[c][x + u - 2];
                }
            skipped[k][x] = isinf(sum) ? 77 : isnan(sum) ? 99 : sum;
        }

    for (int f = 0; f < K; f++)
        for (int at = 0; at < W; at++) {
            float sum = 0;
            for (int c = 0; c < C; c++)
                for (int u = 0; u < 5; u++) {
                    float level = 0;
                    if (at + u >= 2 && at + u - 2 < W) level = levels[c][at + u - 2];
                    sum += level * weights[f][c][u];
                }
            zeroed[f][at] = isinf(sum) ? 77 : isnan(sum) ? 99 : sum;
        }

    for (int o = 0; o < K; o++)
        for (int p = 0; p < W; p++) {
            counted[o][p] = 0;
            for (int c = 0; c < C; c++)
                for (int u = 0; u < 5; u++)
                    counted[o][p] += (p + u >= 2 && p + u - 2 < W ? levels[c][p + u - 2] : 0) * gains[o][c][u];
        }
}
