// Each spring and each face gives to the cells on both of its sides.
// parallel: s i j
// case: n=70 m=41
// case: n=1 m=2
void fluxes_to_neighbours(int n, int m, const float x[n], float force[n], const double q[n][m], double change[n][m]) {
    for (int s = 0; s < n - 1; s++) {
        const float stretch = x[s + 1] - x[s];
        force[s] += stretch;
        force[s + 1] -= stretch;
    }
    for (int j = 0; j < n - 1; j++)
        for (int i = 0; i < m - 1; i++) {
            const double east = q[j][i] * q[j][i + 1], north = q[j][i] * q[j + 1][i];
            change[j][i] -= east + north;
            change[j][i + 1] += east;
            change[j + 1][i] += north;
        }
}
