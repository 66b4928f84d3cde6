// Two triangular products around a softmax, which pass a private row from one to the other.
// parallel: h t s d
// case: heads=2 n=140 width=12
// case: heads=1 n=37 width=5
// case: heads=1 n=3 width=260 q=0..1 k=-1..0
// case: heads=1 n=258 width=2
// case: heads=2 n=0 width=4
void causal_softmax(int heads, int n, int width, const float q[heads][n][width], const float k[heads][n][width],
                    float out[heads][n][width]) {
    for (int h = 0; h < heads; h++)
        for (int t = 0; t < n; t++) {
            float score[n], top = -INFINITY, total = 0;
            for (int s = 0; s <= t; s++) {
                float dot = 0;
                for (int d = 0; d < width; d++)
                    dot += q[h][t][d] * k[h][s][d];
                score[s] = dot;
                if (dot > top) top = dot;
            }
            for (int s = 0; s <= t; s++) {
                score[s] = expf(score[s] - top);
                total += score[s];
            }
            for (int d = 0; d < width; d++) {
                float sum = 0;
                for (int s = 0; s <= t; s++)
                    sum += score[s] / total * k[h][s][d];
                out[h][t][d] = sum;
            }
        }
}
