// The term that keeps a distance from 0 is an argument, and may be denormal.
// parallel: i j
// case: n=300 soft=0.1
// case: n=40 soft=1e-20
void softened_distances(int n, float soft, const float x[n], const float y[n], float nearness[n]) {
    for (int i = 0; i < n; i++) {
        float sum = 0, floor = soft * soft;
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i];
            sum += rsqrtf(dx * dx + dy * dy + floor);
        }
        nearness[i] = sum;
    }
}
