// Molecular dynamics with a Gaussian core: forces from neighbour lists of uneven length, then a leapfrog step.
// case: atoms=30 pairs=400 steps=2 dt=0.01 first=sorted:0..400 partner=0..30
// bench: atoms=1048576 pairs=41943040 steps=4 dt=0.01
void soft_spheres(int atoms, int pairs, int steps, float dt, const int first[atoms + 1], const int partner[pairs],
                  float position[atoms][3], float velocity[atoms][3], float force[atoms][3], double energy[steps]) {
    for (int s = 0; s < steps; s++) {
        double potential = 0, kinetic = 0;
        for (int a = 0; a < atoms; a++) {
            force[a][0] = force[a][1] = force[a][2] = 0;
            for (int p = first[a]; p < first[a + 1]; p++) {
                int b = partner[p];
                float apart[3], r2 = 0;
                for (int c = 0; c < 3; c++) {
                    apart[c] = position[a][c] - position[b][c];
                    r2 += apart[c] * apart[c];
                }
                float overlap = expf(-r2);
                potential += 0.5f * overlap;
                for (int c = 0; c < 3; c++)
                    force[a][c] += 2 * overlap * apart[c];
            }
        }
        for (int a = 0; a < atoms; a++)
            for (int c = 0; c < 3; c++) {
                velocity[a][c] += dt * force[a][c];
                position[a][c] += dt * velocity[a][c];
                kinetic += 0.5f * velocity[a][c] * velocity[a][c];
            }
        energy[s] = potential + kinetic;
    }
}
