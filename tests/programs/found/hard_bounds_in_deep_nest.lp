// Proving these subscripts in range must not use up the compiler's steps.
// case: steps=2 n=2 m=2 q=2 ld_m_0=2 ld_q_0=2 ld_m_1=2 ld_q_1=2 out5=0..10 in7=-9..10 in17=0..2 out18=0..10 in19=0..2
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void hard_bounds_in_deep_nest(int steps, int n, size_t m, int q, int ld_m_0, int ld_q_0, int ld_m_1, int ld_q_1, unsigned out5[4], const int in7[3], const long in17[OPEN((((((3 * n + n) * m + m) * ld_m_0 + m) * n + n) * ld_q_0 + q))], unsigned out18[((((((3 + 1) * (n + 1) + n + 1) * ld_m_1 + m + 1) * (m + 1) + m + 1) * (n + 1) + n + 1) * ld_q_1 + q + 1)], const size_t in19[3][n][m][m][n][q]) {
    int level2 = 1;
    for (int time1 = 0; time1 < steps; time1++) {
        for (int k6 = 0; k6 < 3; k6++) {
            if (in7[k6] == level2) continue;
            for (size_t l8 = 1, far9 = n; l8 < far9; l8++, far9--) {
                for (unsigned i10 = 0, far11 = m; i10 < far11; i10++, far11--) {
                    for (int j12 = 0; j12 < m; j12++) {
                        for (int k13 = 0; k13 < n; k13++) {
                            int l14 = 0;
                            out5[in17[((((k6 * n + l8) * m + i10) * ld_m_0 + j12) * n + k13) * ld_q_0 + l14]] -= 1;
                            out18[(in19[k6][l8][i10][j12][k13][l14] * n + 1) * ld_q_1 + 1 + 1] = out18[(((k6) * 1 + j12) * n + k13) * ld_q_1 + l14 + 1];
                        }
                    }
                }
            }
        }
    }
}
