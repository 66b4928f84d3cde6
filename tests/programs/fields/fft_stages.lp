// Signal processing: the butterflies of an in-place radix-2 transform.
// parallel: start k
// case: n=1024
// case: n=2
void fft_stages(int n, double re[n], double im[n]) {
    for (int half = 1; half < n; half *= 2)
        for (int start = 0; start < n; start += 2 * half)
            for (int k = 0; k < half; k++) {
                double angle = -M_PI * k / half, c = cos(angle), s = sin(angle);
                int a = start + k, b = a + half;
                double tr = c * re[b] - s * im[b], ti = c * im[b] + s * re[b];
                re[b] = re[a] - tr;
                im[b] = im[a] - ti;
                re[a] += tr;
                im[a] += ti;
            }
}
