// Compresses the loudness of each track: a high-pass filter, an envelope with attack and release, then a gain.
// case: tracks=37 length=45 threshold=0.5
// bench: tracks=131072 length=1024 threshold=0.5
static void high_pass(int n, const float x[n], float y[n]) {
    y[0] = x[0];
    for (int i = 1; i < n; i++)
        y[i] = x[i] - x[i - 1] + 0.95f * y[i - 1];
}

static void follow(int n, const float x[n], float envelope[n]) {
    float level = 0;
    for (int i = 0; i < n; i++) {
        float size = fabsf(x[i]);
        level += (size > level ? 0.3f : 0.02f) * (size - level);
        envelope[i] = level;
    }
}

void compressor(int tracks, int length, float threshold, const float sound[tracks * length],
                float out[tracks * length]) {
    float clean[length], envelope[length];
    for (int t = 0; t < tracks; t++) {
        high_pass(length, &sound[t * length], clean);
        follow(length, clean, envelope);
        for (int i = 0; i < length; i++) {
            float gain = envelope[i] > threshold ? sqrtf(threshold / envelope[i]) : 1;
            out[t * length + i] = gain * clean[i];
        }
    }
}
