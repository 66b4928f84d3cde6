// Smooths a short rod back and forth between two arrays: many time steps, each with little work.
// case: steps=5 n=37
// bench: steps=1000 n=2000 u=0..1 v=0..1
void short_rod(int steps, int n, double u[n], double v[n]) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            v[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1]);
        for (int i = 1; i < n - 1; i++)
            u[i] = 0.33333 * (v[i - 1] + v[i] + v[i + 1]);
    }
}
