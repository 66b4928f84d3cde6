// A spectrogram by the direct transform of overlapping windowed frames, gathered into bands, on a log scale.
// case: frames=9 hop=5 size=16 bins=9 bands=4 bank=0..1
// bench: frames=200000 hop=160 size=400 bins=201 bands=80 bank=0..1
void mel_bands(int frames, int hop, int size, int bins, int bands, const float sound[frames * hop + size],
               const float window[size], const float cosine[bins][size], const float sine[bins][size],
               const float bank[bands][bins], float mel[frames][bands]) {
    float frame[size], power[bins];
    for (int f = 0; f < frames; f++) {
        for (int s = 0; s < size; s++)
            frame[s] = sound[f * hop + s] * window[s];
        for (int b = 0; b < bins; b++) {
            float re = 0, im = 0;
            for (int s = 0; s < size; s++) {
                re += frame[s] * cosine[b][s];
                im -= frame[s] * sine[b][s];
            }
            power[b] = re * re + im * im;
        }
        for (int m = 0; m < bands; m++) {
            float energy = 1e-6f;
            for (int b = 0; b < bins; b++)
                energy += bank[m][b] * power[b];
            mel[f][m] = log10f(energy);
        }
    }
}
