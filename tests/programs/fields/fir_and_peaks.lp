// Signal processing: a causal filter, a full convolution by scattering, and a list of peaks that stops when it is full.
// parallel: i j k
// case: n=3000 taps=31 room=20 x=0..1 h=0..1
// case: n=20 taps=40 room=500 x=0..1 h=0..1
void fir_and_peaks(int n, int taps, int room, const float x[n], const float h[taps], float y[n], float full[n + taps - 1],
                   int peaks[room], int count[1]) {
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int k = 0; k < taps && k <= i; k++)
            y[i] += h[k] * x[i - k];
    }
    for (int i = 0; i < n + taps - 1; i++)
        full[i] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < taps; j++)
            full[i + j] += x[i] * h[j];
    int found = 0;
    for (int i = 1; i + 1 < n; i++)
        if (x[i] > x[i - 1] && x[i] > x[i + 1] && found < room)
            peaks[found++] = i;
    count[0] = found;
}
