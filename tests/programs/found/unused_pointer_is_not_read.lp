// A C caller does not give the length of `sums`, `pairs` or `first`, so a kernel may read only what the source does.
// case: h=5 w=0 d=3 in=0..9 sums=0..9 pairs=0..9 first=0..9
// case: h=1 w=0 d=3 in=0..9 sums=0..9 pairs=0..9 first=0..9
// case: h=40 w=2 d=3 in=0..9 sums=0..9 pairs=0..9 first=0..9
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void unused_pointer_is_not_read(int h, int w, int d, const int in[h * d], int sums[OPEN(w)][d], int pairs[OPEN(h - 1)], int first[OPEN(w)]) {
    for (int i = 0; i < h; i++)
        if (w > 0)
            for (int k = 0; k < d; k++) sums[0][k] += in[i * d + k];
    for (int i = 0; i < h; i++)
        for (int j = 0; j < i; j++) pairs[0] += in[i] * in[j];
    for (int i = 0; i < h; i++)
        for (int k = 0; k < d; k++)
            if (i < w) first[i] += in[i * d + k];
}
