// The partners are taken in blocks that stay in the cache, with vectors as small arrays.
// case: n=700 mass=0..1
// case: n=1 mass=0..1
// bench: n=8192 mass=0..1
// bench: n=262144 mass=0..1
void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++)
            acc[i][d] = 0;
    for (int first = 0; first < n; first += 512) {
        int last = first + 512;
        if (last > n)
            last = n;
        for (int i = 0; i < n; i++) {
            float pull[3] = {0, 0, 0};
            for (int j = first; j < last; j++) {
                if (i == j)
                    continue;
                float r[3], square = 0.01f;
                for (int d = 0; d < 3; d++) {
                    r[d] = pos[j][d] - pos[i][d];
                    square += r[d] * r[d];
                }
                float inv = rsqrtf(square);
                for (int d = 0; d < 3; d++)
                    pull[d] += r[d] * (mass[j] * inv * inv * inv);
            }
            for (int d = 0; d < 3; d++)
                acc[i][d] += pull[d];
        }
    }
}
