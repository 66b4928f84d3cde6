// The partners before a body and those after it have a loop each, and coordinates have arrays of their own.
// case: n=700 mass=0..1
// case: n=1 mass=0..1
// bench: n=8192 mass=0..1
// bench: n=262144 mass=0..1
static void pull(float dx, float dy, float dz, float mass, float a[3]) {
    float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float s = mass * inv * inv * inv;
    a[0] += dx * s;
    a[1] += dy * s;
    a[2] += dz * s;
}

void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    float x[n], y[n], z[n];
    for (int i = 0; i < n; i++) {
        x[i] = pos[i][0];
        y[i] = pos[i][1];
        z[i] = pos[i][2];
    }
    for (int i = 0; i < n; i++) {
        float a[3] = {0};
        for (int j = 0; j < i; j++)
            pull(x[j] - x[i], y[j] - y[i], z[j] - z[i], mass[j], a);
        for (int j = i + 1; j < n; j++)
            pull(x[j] - x[i], y[j] - y[i], z[j] - z[i], mass[j], a);
        for (int d = 0; d < 3; d++)
            acc[i][d] = a[d];
    }
}
