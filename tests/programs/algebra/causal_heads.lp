// Masked attention over heads that lie side by side in flat rows, with its scores kept for a later pass.
// parallel: b t h u i
// case: B=2 T=37 C=24 H=2 in=-1..1
// case: B=1 T=5 C=7 H=3 in=-1..1
#include <math.h>

void causal_heads(int B, int T, int C, int H, const float in[B * T * 3 * C], float scores[B * H * T * T], float out[B * T * C]) {
    const int size = C / H;
    for (int b = 0; b < B; b++)
        for (int t = 0; t < T; t++)
            for (int h = 0; h < H; h++) {
                const float *first = in + b * T * 3 * C + h * size;
                float *row = scores + ((b * H + h) * T + t) * T, *own = out + (b * T + t) * C + h * size;
                float most = -1e4f, total = 0;
                for (int u = 0; u <= t; u++) {
                    float score = 0;
                    for (int i = 0; i < size; i++) score += first[t * 3 * C + i] * first[u * 3 * C + C + i];
                    if (score > most) most = score;
                    row[u] = score;
                }
                for (int u = 0; u <= t; u++) total += expf(row[u] - most);
                for (int i = 0; i < size; i++) own[i] = 0;
                for (int u = 0; u <= t; u++)
                    for (int i = 0; i < size; i++) own[i] += expf(row[u] - most) / total * first[u * 3 * C + 2 * C + i];
            }
}
