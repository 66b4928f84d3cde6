// Floats that are updated with doubles, which no float can hold.
// parallel: i j k m
// case: n=1 keys=0..1 big=100000000..100000001
// case: n=3000 keys=0..2 big=100000000..100000001
void wide_operands(int n, const int keys[n], const double big[n], float rest[1], float scaled[n + 1], float running[n],
                   float bins[2]) {
    rest[0] = -1e8f;
    for (int i = 0; i < n; i++)
        rest[0] += i == n / 2 ? big[i] : 0;
    for (int b = 0; b <= n; b++)
        scaled[b] = 1e30f;
    for (int j = 0; j < n; j += 2)
        scaled[j + keys[j]] *= big[j] * 1e-68;
    float level = -1e8f;
    for (int k = 0; k < n; k++) {
        level += k == 0 ? big[k] : 0;
        running[k] = level;
    }
    bins[0] = bins[1] = -1e8f;
    for (int m = 0; m < n; m++)
        bins[m < 2 ? m : keys[m]] += m < 2 ? big[m] : 0;
}
