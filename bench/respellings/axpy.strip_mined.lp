// Whole strips of 16 pass through a small array, and a while loop takes the rest.
// case: n=1 alpha=2.5
// case: n=100003 alpha=-0.5
// bench: n=67107841 alpha=0.5
// bench: n=3000000001 alpha=0.5
void axpy(long n, float alpha, const float x[n], float y[n]) {
    long i = 0;
    for (; n - i >= 16; i += 16) {
        float t[16];
        for (int l = 0; l < 16; l++)
            t[l] = alpha * x[i + l];
        for (int l = 0; l < 16; l++)
            y[i + l] += t[l];
    }
    while (i < n) {
        y[i] += alpha * x[i];
        i++;
    }
}
