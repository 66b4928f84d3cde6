// Asking whether the outer loop has slices judged every loop as it was written, which took more steps than a file has.
// multiprocessors: 1
// case: n=7 p=3 m=0 width=1 out4=whole:-9..10 in5=whole:-1..2 in6=whole:-9..10
// case: n=10 p=6 m=6 width=50 out4=whole:1..12 in5=whole:-9..10 in6=whole:-9..10
// case: n=2 p=31 m=33 width=2 out4=whole:-9..10 in5=whole:1..12 in6=whole:-9..10
// case: n=64 p=4 m=48 width=50 out4=whole:-12..-1 in5=whole:-12..-1 in6=whole:-9..10
void costly_slices(int n, int p, int m, int width, double out4[(4 * n + 4) * (p + 4)], const double in5[m + 4][n + p + 4], const double in6[p + 4][m + 8]) {
    for (int tile8 = 0; tile8 < n; tile8 += width) {
        int at12 = 0;
        for (; at12 < 0 + ((int)p - 0) / 4 * 4; at12 += 4) {
            int copy13 = 0;
            int copy14 = 0;
            int copy15 = 0;
            int copy16 = 0;
            for (; copy13 + 32 <= m; copy13 += 32) {
                for (int k3 = copy13; k3 < copy13 + 32; k3++) {
                    for (int i1 = tile8; i1 < tile8 + width; i1++) {
                        if (i1 >= n) { continue; }
                        if (k3 == 0) {
                            out4[(4 * i1) * (p + 4) + (at12 + 0)] = in5[k3][i1 + (at12 + 0)];
                        }
                        else {
                            out4[(4 * i1) * (p + 4) + (at12 + 0)] += in5[k3][i1 + (at12 + 0)];
                        }
                    }
                }
            }
            for (; copy14 + 32 <= m; copy14 += 32) {
                for (int k3 = copy14; k3 < copy14 + 32; k3++) {
                    for (int i1 = tile8; i1 < tile8 + width; i1++) {
                        if (i1 >= n) { continue; }
                        if (k3 == 0) {
                            out4[(4 * i1) * (p + 4) + (at12 + 1)] = in5[k3][i1 + (at12 + 1)];
                        }
                        else {
                            out4[(4 * i1) * (p + 4) + (at12 + 1)] += in5[k3][i1 + (at12 + 1)];
                        }
                    }
                }
            }
            for (; copy15 + 32 <= m; copy15 += 32) {
                for (int k3 = copy15; k3 < copy15 + 32; k3++) {
                    for (int i1 = tile8; i1 < tile8 + width; i1++) {
                        if (i1 >= n) { continue; }
                        if (k3 == 0) {
                            out4[(4 * i1) * (p + 4) + (at12 + 2)] = in5[k3][i1 + (at12 + 2)];
                        }
                        else {
                            out4[(4 * i1) * (p + 4) + (at12 + 2)] += in5[k3][i1 + (at12 + 2)];
                        }
                    }
                }
            }
            for (; copy16 + 32 <= m; copy16 += 32) {
                for (int k3 = copy16; k3 < copy16 + 32; k3++) {
                    for (int i1 = tile8; i1 < tile8 + width; i1++) {
                        if (i1 >= n) { continue; }
                        if (k3 == 0) {
                            out4[(4 * i1) * (p + 4) + (at12 + 3)] = in5[k3][i1 + (at12 + 3)];
                        }
                        else {
                            out4[(4 * i1) * (p + 4) + (at12 + 3)] += in5[k3][i1 + (at12 + 3)];
                        }
                    }
                }
            }
            for (int k3 = copy13; k3 < m; k3++) {
                for (int i1 = tile8; i1 < tile8 + width; i1++) {
                    if (i1 >= n) { continue; }
                    if (k3 == 0) {
                        out4[(4 * i1) * (p + 4) + (at12 + 0)] = in5[k3][i1 + (at12 + 0)];
                    }
                    else {
                        out4[(4 * i1) * (p + 4) + (at12 + 0)] += in5[k3][i1 + (at12 + 0)];
                    }
                }
            }
            for (int k3 = copy14; k3 < m; k3++) {
                for (int i1 = tile8; i1 < tile8 + width; i1++) {
                    if (i1 >= n) { continue; }
                    if (k3 == 0) {
                        out4[(4 * i1) * (p + 4) + (at12 + 1)] = in5[k3][i1 + (at12 + 1)];
                    }
                    else {
                        out4[(4 * i1) * (p + 4) + (at12 + 1)] += in5[k3][i1 + (at12 + 1)];
                    }
                }
            }
            for (int k3 = copy15; k3 < m; k3++) {
                for (int i1 = tile8; i1 < tile8 + width; i1++) {
                    if (i1 >= n) { continue; }
                    if (k3 == 0) {
                        out4[(4 * i1) * (p + 4) + (at12 + 2)] = in5[k3][i1 + (at12 + 2)];
                    }
                    else {
                        out4[(4 * i1) * (p + 4) + (at12 + 2)] += in5[k3][i1 + (at12 + 2)];
                    }
                }
            }
            for (int k3 = copy16; k3 < m; k3++) {
                for (int i1 = tile8; i1 < tile8 + width; i1++) {
                    if (i1 >= n) { continue; }
                    if (k3 == 0) {
                        out4[(4 * i1) * (p + 4) + (at12 + 3)] = in5[k3][i1 + (at12 + 3)];
                    }
                    else {
                        out4[(4 * i1) * (p + 4) + (at12 + 3)] += in5[k3][i1 + (at12 + 3)];
                    }
                }
            }
        }
        for (; at12 < p; at12++) {
            int copy17 = 0;
            for (; copy17 + 32 <= m; copy17 += 32) {
                for (int k3 = copy17; k3 < copy17 + 32; k3++) {
                    for (int i1 = tile8; i1 < tile8 + width; i1++) {
                        if (i1 >= n) { continue; }
                        if (k3 == 0) {
                            out4[(4 * i1) * (p + 4) + (at12)] = in5[k3][i1 + (at12)];
                        }
                        else {
                            out4[(4 * i1) * (p + 4) + (at12)] += in5[k3][i1 + (at12)];
                        }
                    }
                }
            }
            for (int k3 = copy17; k3 < m; k3++) {
                for (int i1 = tile8; i1 < tile8 + width; i1++) {
                    if (i1 >= n) { continue; }
                    if (k3 == 0) {
                        out4[(4 * i1) * (p + 4) + (at12)] = in5[k3][i1 + (at12)];
                    }
                    else {
                        out4[(4 * i1) * (p + 4) + (at12)] += in5[k3][i1 + (at12)];
                    }
                }
            }
        }
    }
}
