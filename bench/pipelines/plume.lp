// A pollutant's steady plume in a south-westerly wind, by one upwind sweep, and what rain washes out at each latitude.
// case: ny=35 nx=47 u=1..5 v=1..3 rain=0..1 emission=0..1
// bench: ny=2048 nx=4096 u=1..5 v=1..3 rain=0..1 emission=0..1
void plume(int ny, int nx, const float u[ny][nx], const float v[ny][nx], const float rain[ny][nx],
           const float emission[ny][nx], float q[ny][nx], float washed[ny]) {
    float loss[ny][nx];
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++)
            loss[j][i] = 0.01f + 0.1f * rain[j][i] * sqrtf(rain[j][i]);
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            float inflow = emission[j][i];
            if (i > 0) inflow += u[j][i] * q[j][i - 1];
            if (j > 0) inflow += v[j][i] * q[j - 1][i];
            q[j][i] = inflow / (u[j][i] + v[j][i] + loss[j][i]);
        }
    for (int j = 0; j < ny; j++) {
        washed[j] = 0;
        for (int i = 0; i < nx; i++)
            washed[j] += loss[j][i] * q[j][i];
    }
}
