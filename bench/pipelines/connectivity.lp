// Correlates the electrodes of each trial: centre, a triangle of products, then scale and mirror.
// case: trials=3 channels=13 samples=37
// bench: trials=512 channels=128 samples=1000
// bench: trials=16384 channels=22 samples=250
void connectivity(int trials, int channels, int samples, const float eeg[trials][channels][samples],
                  float r[trials][channels][channels]) {
    float centred[channels][samples], spread[channels];
    int t, a, b, s;
    for (t = 0; t < trials; t++) {
        for (a = 0; a < channels; a++) {
            float mean = 0;
            for (s = 0; s < samples; s++)
                mean += eeg[t][a][s];
            mean /= samples;
            for (s = 0; s < samples; s++)
                centred[a][s] = eeg[t][a][s] - mean;
        }
        for (a = 0; a < channels; a++)
            for (b = 0; b <= a; b++) {
                r[t][a][b] = 0;
                for (s = 0; s < samples; s++)
                    r[t][a][b] += centred[a][s] * centred[b][s];
            }
        for (a = 0; a < channels; a++)
            spread[a] = sqrtf(r[t][a][a]);
        for (a = 0; a < channels; a++)
            for (b = 0; b <= a; b++) {
                r[t][a][b] /= spread[a] * spread[b];
                r[t][b][a] = r[t][a][b];
            }
    }
}
