// Tiles run outside the triangle too, and may read there only what lies between elements that the source reads.
// flags: --tile 32
// case: n=40 m=70 x=whole:-5..6 mean=whole:-2..3 sums=whole:0..3
// case: n=0 m=5 x=whole:-5..6 mean=whole:-2..3 sums=whole:0..3
// case: n=3 m=1 x=whole:-5..6 mean=whole:-2..3 sums=whole:0..3
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void centred_triangle(int n, int m, const float x[OPEN(n * m)], const float mean[OPEN(m * (n > 0))], float sums[OPEN(m * m)]) {
    for (int i = 0; i < n; i++)
        for (int a = 0; a < m; a++) {
            float d = x[i * m + a] - mean[a];
            for (int b = a; b < m; b++)
                sums[a * m + b] += d * (x[i * m + b] - mean[b]);
        }
}
