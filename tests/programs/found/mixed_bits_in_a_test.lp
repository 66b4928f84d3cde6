// The launcher refused every call whose loops were not empty, for fear that a tested difference would overflow.
// flags: --allow-serial
// case: n=7 m=8 p=5 step=1 target=7 out=1..12 count=1..2 in=0..9
// case: n=4 m=112 p=20 step=2 target=24 out=1..12 count=1..2 in=0..9
void mixed_bits_in_a_test(size_t n, long m, int p, int step, int target, int out[6 * n * m * p + 4], long count[1], const int in[n][p][m]) {
    long used = 0;
    for (int i = 0; i < (int)n / step; i++) {
        for (int j = 0; j < m; j++) {
            for (int k = 0; k < p; k++) {
                out[used++] = k;
                if ((i ^ j) - k / 8 == target) out[used++] = in[i][k][j];
                if (~i + p > k + target) out[used++] = in[i][k][j] + 1;
                if (i / (j + 1) - k < target) out[used++] = in[i][k][j] + 2;
                if ((i > j ? i ^ j : 0) - k < target) out[used++] = in[i][k][j] + 3;
                if ((int)((long)i ^ j) + p > k + target) out[used++] = in[i][k][j] + 4;
            }
        }
    }
    count[0] = used;
}
