// Swapping buffers declared the table of last stores in front of the step that finds its size.
// multiprocessors: 1
// case: h=2 w=2 rounds=4 in2=whole:-1..2 out3=whole:1..12 out16=1..12 in18=whole:1..12 out19=whole:-9..10 out25=1..12
// case: h=12 w=4 rounds=5 in2=whole:-9..10 out3=whole:-12..-1 out16=-9..10 in18=whole:-9..10 out19=whole:-12..-1 out25=-1..2
// case: h=13 w=17 rounds=1 in2=whole:1..12 out3=whole:1..12 out16=1..12 in18=whole:-9..10 out19=whole:-12..-1 out25=-9..10
// case: h=41 w=46 rounds=2 in2=whole:1..12 out3=whole:1..12 out16=-9..10 in18=whole:-1..2 out19=whole:1..12 out25=-9..10
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void array_sized_in_a_step(int h, int w, int rounds, const float in2[h * w], float out3[OPEN(h * w)], int out16[OPEN(1)], const float in18[OPEN(h)], float out19[h], int out25[1]) {
    int total1 = 0;
    float temporary4[h * w + 1];
    float temporary5[h * w + 1];
    for (int step6 = 0; step6 < rounds; step6++) {
        for (int at7 = 1; at7 < h; at7++) {
            for (int at8 = 0; at8 < w; at8++) {
                temporary4[(at7) * w + at8] = ((int)(out3[(at7) * w + at8]) & 7);
            }
        }
        for (int at9 = 2; at9 < h - 2; at9++) {
            for (int at10 = 2; at10 < w - 2; at10++) {
                temporary5[(at9) * w + at10] = ((int)(in2[(at9) * w + at10] + in2[(at9) * w + at10] + out3[(at9 + 1) * w + at10] + temporary4[(at9) * w + at10] + temporary4[(at9 + 1) * w + at10]) & 7);
            }
        }
        for (int at11 = 2; at11 < h - 2; at11++) {
            for (int at12 = 2; at12 < w - 2; at12++) {
                out3[(at11) * w + at12] = ((int)(out3[(at11) * w + at12] + out3[(at11) * w + at12] + in2[(at11) * w + at12] + temporary5[(at11) * w + at12] + temporary5[(at11) * w + at12]) & 7);
            }
        }
        for (int at13 = 0; at13 < w; at13++) {
            out3[(0) * w + at13] = 1; out3[(h - 1) * w + at13] = 4;
        }
    }
    for (int at14 = 0; at14 < h; at14++) {
        for (int at15 = 0; at15 < w; at15++) {
            out3[(at14) * w + at15] = out3[(at14) * w + at15];
        }
    }
    out16[0] = total1;
    int total17 = 0;
    for (int at20 = 1; at20 < h - 1; at20++) {
        out19[at20] = ((int)(out19[at20] + in18[at20 + -1] + in18[at20 + 1]) & 7);
    }
    for (int step21 = 0; step21 < rounds; step21++) {
        for (int at22 = 0; at22 < h; at22++) {
            if (in18[at22] > 1) { out19[at22] = ((int)(in18[at22] + out19[at22] + out19[at22] + out19[at22]) & 7); }
            total17 = MAX(total17, (int)out19[at22]);
        }
        for (int at23 = 0; at23 < h; at23++) {
            out19[at23] = ((int)(in18[at23] + in18[(at23 + -1 + h) % h] + in18[(at23 + 1 + h) % h] + in18[at23]) & 7);
        }
        for (int at24 = 0; at24 < h; at24++) {
            out19[at24] = out19[at24];
        }
    }
    out25[0] = total17;
}
