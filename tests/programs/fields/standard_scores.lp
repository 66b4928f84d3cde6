// Statistics: three passes down each column, with unsigned sizes and flat subscripts.
// parallel: f s
// case: samples=2000 features=5 x=0..50
// case: samples=30 features=300 x=0..50
void standard_scores(size_t samples, size_t features, const float x[samples * features], float z[samples * features],
                     float spread[features]) {
    for (size_t f = 0; f < features; ++f) {
        double mean = 0, variance = 0;
        for (size_t s = 0; s < samples; ++s)
            mean += x[s * features + f];
        mean /= samples;
        for (size_t s = 0; s < samples; ++s) {
            double gap = x[s * features + f] - mean;
            variance += gap * gap;
        }
        spread[f] = sqrt(variance / (samples - 1));
        for (size_t s = 0; s < samples; ++s)
            z[s * features + f] = (x[s * features + f] - mean) / sqrt(variance / (samples - 1));
    }
}
