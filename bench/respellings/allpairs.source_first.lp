// The outer loop picks the body that pulls, and the scale factors of a pass go into a scratch row.
// case: n=700 mass=0..1
// case: n=1 mass=0..1
// bench: n=8192 mass=0..1
// bench: n=262144 mass=0..1
void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    float scale[n];
    for (int i = 0; i < n; i++)
        for (int d = 0; d < 3; d++)
            acc[i][d] = 0;
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) {
            float dx = pos[j][0] - pos[i][0], dy = pos[j][1] - pos[i][1], dz = pos[j][2] - pos[i][2];
            float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            scale[i] = i == j ? 0 : mass[j] * inv * inv * inv;
        }
        for (int i = 0; i < n; i++)
            for (int d = 0; d < 3; d++)
                acc[i][d] += (pos[j][d] - pos[i][d]) * scale[i];
    }
}
