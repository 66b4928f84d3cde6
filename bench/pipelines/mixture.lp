// Fits a mixture of round Gaussians by expectation and maximization: a softmax for each sample, summed over all.
// case: n=120 k=5 dim=3 rounds=2 variance=0.25
// bench: n=1048576 k=32 dim=24 rounds=5 variance=0.25
void mixture(int n, int k, int dim, int rounds, float variance, const float x[n * dim], float mean[k * dim],
             float prior[k]) {
    float belief[k], mass[k], moment[k * dim];
    for (int c = 0; c < k; c++)
        prior[c] = 1.0f / k;
    for (int r = 0; r < rounds; r++) {
        for (int c = 0; c < k; c++)
            mass[c] = 1e-6f;
        for (int e = 0; e < k * dim; e++)
            moment[e] = 0;
        for (int i = 0; i < n; i++) {
            float top = -INFINITY, total = 0;
            for (int c = 0; c < k; c++) {
                float squared = 0;
                for (int d = 0; d < dim; d++) {
                    float gap = x[i * dim + d] - mean[c * dim + d];
                    squared += gap * gap;
                }
                belief[c] = logf(prior[c]) - squared / (2 * variance);
                if (belief[c] > top) top = belief[c];
            }
            for (int c = 0; c < k; c++)
                total += belief[c] = expf(belief[c] - top);
            for (int c = 0; c < k; c++) {
                float share = belief[c] / total;
                mass[c] += share;
                for (int d = 0; d < dim; d++)
                    moment[c * dim + d] += share * x[i * dim + d];
            }
        }
        for (int c = 0; c < k; c++) {
            prior[c] = mass[c] / n;
            for (int d = 0; d < dim; d++)
                mean[c * dim + d] = moment[c * dim + d] / mass[c];
        }
    }
}
