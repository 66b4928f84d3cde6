// Solvers: conjugate gradients on a shifted Laplacian, with work vectors of variable size and an early stop.
// parallel: i
// serial: step
// case: n=500 steps=9 b=1..2
// case: n=3 steps=2 b=1..2
static double dot(int n, const double a[n], const double b[n]) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

void conjugate_gradient(int n, int steps, const double b[n], double x[n]) {
    double r[n], p[n], q[n];
    for (int i = 0; i < n; i++) {
        x[i] = 0;
        p[i] = r[i] = b[i];
    }
    double rho = dot(n, r, r);
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n; i++)
            q[i] = 5 * p[i] - (i > 0 ? p[i - 1] : 0) - (i < n - 1 ? p[i + 1] : 0);
        double alpha = rho / dot(n, p, q);
        for (int i = 0; i < n; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        double next = dot(n, r, r);
        if (sqrt(next) < 1e-3)
            break;
        for (int i = 0; i < n; i++)
            p[i] = r[i] + next / rho * p[i];
        rho = next;
    }
}
