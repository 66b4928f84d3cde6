// Elements of arrays of unknown length that a loop updates only now and then.
// case: n=37 m=300 rows=37 a=whole:-5..6 count=0..9 total=whole:0..9 best=whole:0..3 place=0..9
// case: n=5 m=9 rows=0 a=whole:-5..0 count=0..9 total=whole:0..9 best=whole:0..3 place=0..9
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void masked_cells(int n, int m, int rows, const float a[n][m], int count[OPEN(rows)], float total[OPEN(rows)], float best[OPEN(n)], int place[OPEN(rows)]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++)
            if (a[i][j] > 0) {
                count[i]++;
                total[i] += a[i][j];
            }
        for (int k = 0; k < m; k++)
            if (a[i][k] > best[i]) {
                place[i] = k;
                best[i] = a[i][k];
            }
    }
}
