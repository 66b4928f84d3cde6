// A recurrent layer whose time loop is all that each sample's iteration holds.
// parallel: b o
// serial: t
// case: T=3 B=140 D=24 x=0..3 W=0..3 h=0..9
// case: T=2 B=3 D=5 x=0..3 W=0..3 h=0..9
// case: T=0 B=140 D=24 x=0..3 W=0..3 h=0..9
void batched_recurrent_layer(int T, int B, int D, const unsigned x[T][B][D], const unsigned W[2 * D][D], unsigned h[B][D]) {
    for (int t = 0; t < T; t++)
        for (int b = 0; b < B; b++) {
            unsigned gates[2 * D];
            for (int o = 0; o < 2 * D; o++) {
                unsigned sum = 0;
                for (int i = 0; i < D; i++) sum += W[o][i] * (x[t][b][i] + h[b][i]);
                gates[o] = sum;
            }
            for (int o = 0; o < D; o++) h[b][o] = gates[o] * gates[D + o] % 101;
        }
}
