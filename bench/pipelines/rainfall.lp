// Carries vapour along the wind on each level, then lets what exceeds saturation fall and partly evaporate below.
// case: steps=2 levels=5 ny=9 nx=21 vapour=0..1 limit=0..1
// bench: steps=4 levels=60 ny=720 nx=1440 vapour=0..1 limit=0..1
// bench: steps=200 levels=20 ny=64 nx=128 vapour=0..1 limit=0..1
void rainfall(int steps, int levels, int ny, int nx, const float u[levels][ny][nx], const float v[levels][ny][nx],
              const float limit[levels], float vapour[levels][ny][nx], float rain[ny][nx]) {
    float moved[levels][ny][nx];
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++)
            rain[j][i] = 0;
    for (int t = 0; t < steps; t++) {
        for (int k = 0; k < levels; k++)
            for (int j = 0; j < ny; j++)
                for (int i = 0; i < nx; i++) {
                    float q = vapour[k][j][i], cu = 0.4f * u[k][j][i], cv = 0.4f * v[k][j][i];
                    float side = cu > 0 ? vapour[k][j][(i + nx - 1) % nx] : vapour[k][j][(i + 1) % nx];
                    float front = cv > 0 ? vapour[k][j > 0 ? j - 1 : 0][i] : vapour[k][j < ny - 1 ? j + 1 : j][i];
                    moved[k][j][i] = q + fabsf(cu) * (side - q) + fabsf(cv) * (front - q);
                }
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++) {
                float falling = 0;
                for (int k = levels - 1; k >= 0; k--) {
                    float q = moved[k][j][i] + 0.1f * falling, excess = fmaxf(q - limit[k], 0);
                    falling = 0.9f * falling + excess;
                    vapour[k][j][i] = q - excess;
                }
                rain[j][i] += falling;
            }
    }
}
