// Every body against every other body.
void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            if (j == i) continue;
            float dx = pos[j][0] - pos[i][0];
            float dy = pos[j][1] - pos[i][1];
            float dz = pos[j][2] - pos[i][2];
            float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float s = mass[j] * inv * inv * inv;
            ax += dx * s;
            ay += dy * s;
            az += dz * s;
        }
        acc[i][0] = ax;
        acc[i][1] = ay;
        acc[i][2] = az;
    }
}
