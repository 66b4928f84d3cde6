// Scheduling the first nest again for each false guard took more steps than a file has.
// flags: --max-grid 2 --tile 32 --force-kernel runs --allow-serial --strict-fp
// multiprocessors: 1
// case: p=2 n=2 q=2 bias=2 m=2 in2=1..40 out9=0..10 out11=0..3 out16=-9..10 out17=0..10 in18=0..30000 out19=1..40 out20=1..12 out21=0..10 out22=0..10 in27=1..40 out28=1..12
// case: p=2 n=2 q=2 bias=2 m=8 in2=1..40 out9=0..10 out11=0..10 out16=-12..-1 out17=0..10 in18=0..1000 out19=0..10 out20=1..12 out21=0..3 out22=1..40 in27=0..3 out28=-12..-1
// case: p=2 n=4 q=4 bias=1 m=4 in2=1..40 out9=1..40 out11=0..10 out16=-9..10 out17=0..10 in18=0..40 out19=0..10 out20=-12..-1 out21=0..3 out22=0..10 in27=1..40 out28=-9..10
// case: p=6 n=14 q=1 bias=1 m=9 in2=0..10 out9=0..3 out11=0..10 out16=1..12 out17=0..3 in18=0..30000 out19=1..40 out20=-9..10 out21=0..10 out22=1..40 in27=0..10 out28=-9..10
struct arguments { int p; int n; int q; int bias; int m; const uint64_t *in2; uint64_t *out9; uint64_t *out11; int *out16; uint64_t *out17; const int *in18; uint64_t *out19; int *out20; uint64_t *out21; uint64_t *out22; const uint64_t *in27; int *out28; };
static void work(const struct arguments *passed) {
    int p = passed->p;
    int n = passed->n;
    int q = passed->q;
    int bias = passed->bias;
    int m = passed->m;
    const uint64_t (*in2) = (const uint64_t (*))passed->in2;
    uint64_t (*out9)[n][q][p] = (uint64_t (*)[n][q][p])passed->out9;
    uint64_t (*out11)[n][q][p][2 * m * 3 + 4] = (uint64_t (*)[n][q][p][2 * m * 3 + 4])passed->out11;
    int (*out16) = (int (*))passed->out16;
    uint64_t (*out17) = (uint64_t (*))passed->out17;
    const int (*in18)[n][q][p] = (const int (*)[n][q][p])passed->in18;
    uint64_t (*out19) = (uint64_t (*))passed->out19;
    int (*out20) = (int (*))passed->out20;
    uint64_t (*out21) = (uint64_t (*))passed->out21;
    uint64_t (*out22) = (uint64_t (*))passed->out22;
    const uint64_t (*in27)[m][n] = (const uint64_t (*)[m][n])passed->in27;
    int (*out28) = (int (*))passed->out28;
    for (int i1 = 0; i1 < p; i1++) {
        uint64_t t3 = (((int)(&in2[i1])[0]) * 3);
        uint64_t best4 = ((int)(t3 % 50));
        int where5 = 5;
        for (int j6 = 0; j6 < n; j6++) {
            for (int k7 = 0; k7 < q; k7++) {
                for (int l8 = 0; l8 < p; l8++) {
                    (out9 + 1 + (i1))[-1][j6][k7][l8] = (((int)(t3 % 50)) + ((int)(&in2[i1])[0]));
                    uint64_t v10 = (bias + 1);
                    if (where5 < 0 || v10 > best4) { best4 = v10; where5 = ((((0 * 3 + (int)i1) * 3 + (int)j6) * 3 + (int)k7) * 3 + (int)l8); }
                    int count12 = 1;
                    for (int i13 = 0; i13 < m; i13++) {
                        for (int j14 = 0; j14 < 3; j14++) {
                            uint64_t t15 = (3 * ((int)(t3 % 50)));
                            for (int copy = 0; copy < 2 * (((int)(t3 % 50)) != ((int)(t15 % 50))); copy++) out11[i1][j6][k7][l8][count12++] = (((int)(t15 % 50)) + ((int)(t3 % 50)));
                        }
                    }
                    (*(out16 + (((l8 * n + j6) * p + i1) * q + k7))) = count12;
                    (*(out17 + ((j6 * q + k7) * p + l8))) = ((((*(in18 + (i1)))[j6][k7][l8] == 7) << (((int)(t3 % 50)) & 15)) | out17[(j6 * q + k7) * p + l8]);
                }
            }
        }
        (out19 + 1 + (i1))[-1] = best4;
        (out20 + 1 + (i1))[-1] = where5;
        (*(out21 + (i1))) = ((((int)(in2 + 1 + (i1))[-1]) - 2) * ((int)(in2 + 1 + (i1))[-1]));
    }
    int next23 = 1;
    for (int i24 = 0; i24 < n; i24++) {
        for (int j25 = 0; j25 < m; j25++) {
            for (int k26 = 0; k26 < n; k26++) {
                out22[next23] = (((int)in27[i24][j25][k26]) + ((int)k26 % 7)); next23 += 3;
            }
        }
    }
    (&out28[0])[0] = next23;
}
void costly_versions(int p, int n, int q, int bias, int m, const uint64_t in2[p], uint64_t out9[p][n][q][p], uint64_t out11[p][n][q][p][2 * m * 3 + 4], int out16[p * n * p * q], uint64_t out17[n * q * p], const int in18[p][n][q][p], uint64_t out19[p], int out20[p], uint64_t out21[p], uint64_t out22[3 * n * m * n + 4], const uint64_t in27[n][m][n], int out28[1]) {
    work(&(struct arguments){p, n, q, bias, m, (void *)in2, (void *)out9, (void *)out11, (void *)out16, (void *)out17, (void *)in18, (void *)out19, (void *)out20, (void *)out21, (void *)out22, (void *)in27, (void *)out28});
}
