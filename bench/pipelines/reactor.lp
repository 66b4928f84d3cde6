// Two species diffuse over a catalyst and consume each other: relaxes until steady, copying back after each sweep.
// case: n=14 limit=30 tolerance=0.01 feed=0..1 catalyst=0..1
// bench: n=200 limit=2000 tolerance=1e-9 feed=0..1 catalyst=0..1
// bench: n=6000 limit=10 tolerance=1e-9 feed=0..1 catalyst=0..1
static double around(int n, const double c[n][n], int i, int j) {
    return c[i - 1][j] + c[i + 1][j] + c[i][j - 1] + c[i][j + 1];
}

static void copy_inside(int n, const double from[n][n], double to[n][n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i][j] = from[i][j];
}

void reactor(int n, int limit, double tolerance, const double feed[n][n], const double catalyst[n][n], double a[n][n],
             double b[n][n], int sweeps[1]) {
    double new_a[n][n], new_b[n][n], residual;
    int count = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] = b[i][j] = 0;
    do {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                new_a[i][j] = (around(n, a, i, j) + feed[i][j]) / (4.1 + catalyst[i][j] * b[i][j]);
                new_b[i][j] = (around(n, b, i, j) + 1 - feed[i][j]) / (4.1 + catalyst[i][j] * a[i][j]);
            }
        residual = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                double da = new_a[i][j] - a[i][j], db = new_b[i][j] - b[i][j];
                residual += da * da + db * db;
            }
        copy_inside(n, new_a, a);
        copy_inside(n, new_b, b);
        count++;
    } while (sqrt(residual) / n > tolerance && count < limit);
    sweeps[0] = count;
}
