// In the style of the reference BLAS: the remainder comes first, and then four elements a step.
// case: n=1 alpha=2.5
// case: n=100003 alpha=-0.5
// bench: n=67107841 alpha=0.5
// bench: n=3000000001 alpha=0.5
void axpy(long n, float alpha, const float x[n], float y[n]) {
    long m = n % 4;
    for (long i = 0; i < m; i++)
        y[i] += alpha * x[i];
    if (n < 4)
        return;
    for (long i = m; i < n; i += 4) {
        y[i] += alpha * x[i];
        y[i + 1] += alpha * x[i + 1];
        y[i + 2] += alpha * x[i + 2];
        y[i + 3] += alpha * x[i + 3];
    }
}
