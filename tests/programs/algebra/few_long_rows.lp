// Each channel has its own time loop. A few long ones share the device step by step, or take turns.
// parallel: c i b start j
// case: channels=2 steps=2 n=5000 length=64
// case: channels=1 steps=1 n=3 length=8192
// case: channels=300 steps=3 n=17 length=8
// case: channels=0 steps=3 n=0 length=0
void few_long_rows(int channels, int steps, int n, int length, unsigned u[channels][n], unsigned wave[channels][length]) {
    unsigned next[n + 1];
    for (int c = 0; c < channels; c++)
        for (int t = 0; t < steps; t++) {
            for (int i = 0; i < n; i++)
                next[i] = u[c][(i + 1) % n] * 3 + u[c][n - 1 - i];
            for (int i = 0; i < n; i++)
                u[c][i] += next[i];
        }
    for (int b = 0; b < channels; b++)
        for (int half = 1; half < length; half *= 2)
            for (int start = 0; start < length; start += 2 * half)
                for (int j = start; j < start + half; j++) {
                    unsigned x = wave[b][j], y = wave[b][j + half];
                    wave[b][j] = x + y;
                    wave[b][j + half] = x - y;
                }
}
