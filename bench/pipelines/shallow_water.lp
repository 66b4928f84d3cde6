// Rotating shallow water on a periodic grid: new winds, a copy back, then the fluxes that move the surface.
// case: steps=3 ny=11 nx=19 dt=0.05
// bench: steps=400 ny=192 nx=384 dt=0.05
// bench: steps=8 ny=4096 nx=8192 dt=0.05
#define AT(j, i) ((j) * nx + (i))
static const float DEPTH = 4, CORIOLIS = 0.1f, VISCOSITY = 0.4f;

void shallow_water(int steps, int ny, int nx, float dt, float u[ny * nx], float v[ny * nx], float eta[ny * nx]) {
    float un[ny * nx], vn[ny * nx], fx[ny * nx], fy[ny * nx];
    for (int t = 0; t < steps; t++) {
        for (int j = 0; j < ny; j++) {
            int south = j == 0 ? ny - 1 : j - 1, north = j == ny - 1 ? 0 : j + 1;
            for (int i = 0; i < nx; i++) {
                int west = i == 0 ? nx - 1 : i - 1, east = i == nx - 1 ? 0 : i + 1, c = AT(j, i);
                float lap_u = u[AT(j, west)] + u[AT(j, east)] + u[AT(south, i)] + u[AT(north, i)] - 4 * u[c];
                float lap_v = v[AT(j, west)] + v[AT(j, east)] + v[AT(south, i)] + v[AT(north, i)] - 4 * v[c];
                un[c] = u[c] + dt * (CORIOLIS * v[c] - (eta[AT(j, east)] - eta[c]) + VISCOSITY * lap_u);
                vn[c] = v[c] + dt * (-CORIOLIS * u[c] - (eta[AT(north, i)] - eta[c]) + VISCOSITY * lap_v);
            }
        }
        for (int c = 0; c < ny * nx; c++) {
            u[c] = un[c];
            v[c] = vn[c];
        }
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++) {
                fx[AT(j, i)] = u[AT(j, i)] * (DEPTH + 0.5f * (eta[AT(j, i)] + eta[AT(j, (i + 1) % nx)]));
                fy[AT(j, i)] = v[AT(j, i)] * (DEPTH + 0.5f * (eta[AT(j, i)] + eta[AT((j + 1) % ny, i)]));
            }
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++)
                eta[AT(j, i)] -= dt * (fx[AT(j, i)] - fx[AT(j, (i + nx - 1) % nx)] + fy[AT(j, i)] -
                                       fy[AT((j + ny - 1) % ny, i)]);
    }
}
