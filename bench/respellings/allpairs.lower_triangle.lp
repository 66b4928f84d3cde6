// Each body meets the earlier ones, sums its own share in variables, and starts its element.
// case: n=700 mass=0..1
// case: n=1 mass=0..1
// bench: n=8192 mass=0..1
// bench: n=262144 mass=0..1
void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    for (int i = 0; i < n; i++) {
        float a[3] = {0, 0, 0};
        for (int j = 0; j < i; j++) {
            float r[3], square = 0.01f;
            for (int d = 0; d < 3; d++) {
                r[d] = pos[j][d] - pos[i][d];
                square += r[d] * r[d];
            }
            float inv = rsqrtf(square), cube = inv * inv * inv;
            for (int d = 0; d < 3; d++) {
                a[d] += mass[j] * cube * r[d];
                acc[j][d] -= mass[i] * cube * r[d];
            }
        }
        for (int d = 0; d < 3; d++)
            acc[i][d] = a[d];
    }
}
