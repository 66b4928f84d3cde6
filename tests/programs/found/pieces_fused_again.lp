// Two pieces of one loop were fused again, and both declared the same variable.
// case: h=3 w=2 rounds=0 in2=1..12 out3=-9..10 out14=-1..2
// case: h=8 w=6 rounds=0 in2=-1..2 out3=-12..-1 out14=-9..10
// case: h=12 w=16 rounds=3 in2=-9..10 out3=-1..2 out14=1..12
// case: h=64 w=17 rounds=0 in2=1..12 out3=-12..-1 out14=-9..10
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
static int clamp(int x, int low, int high) { if (x < low) return low; return x > high ? high : x; }
void pieces_fused_again(int h, int w, int rounds, const int in2[h][w], int out3[OPEN(h)][w], int out14[1]) {
    int total1 = 0;
    int temporary4[h + 1][w + 1];
    for (int at5 = 1; at5 < h - 1; at5++) {
        for (int at6 = 1; at6 < w - 1; at6++) {
            out3[at5][at6] = ((int)(in2[at5 + -1][at6] + in2[at5 + -1][at6] + out3[at5][at6]) & 7);
        }
    }
    for (int step7 = 0; step7 < rounds; step7++) {
        for (int at8 = 0; at8 < h; at8++) {
            for (int at9 = 0; at9 < w; at9++) {
                temporary4[at8][at9] = ((int)(in2[at8][at9] + in2[at8][clamp(at9 + -1, 0, w - 1)] + in2[at8][at9] + in2[at8][clamp(at9 + 1, 0, w - 1)]) & 7);
            }
        }
        for (int at10 = 1; at10 < h - 1; at10++) {
            for (int at11 = 1; at11 < w - 1; at11++) {
                temporary4[at10][at11] = ((int)(temporary4[at10 + 1][at11] + out3[at10 + 1][at11] + temporary4[at10][at11] + in2[at10][at11 + 1]) & 7);
                total1 += (int)temporary4[at10][at11];
            }
        }
        for (int at12 = 0; at12 < h; at12++) {
            for (int at13 = 0; at13 < w; at13++) {
                out3[at12][at13] = temporary4[at12][at13];
            }
        }
    }
    out14[0] = total1;
}
