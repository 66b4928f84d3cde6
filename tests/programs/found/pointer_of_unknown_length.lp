// The launcher adds to the length of `rows`, which a C caller does not give it.
// case: n=13 rows=0..3
#ifdef __LOOPC__
#define OPEN(extent)
#else
#define OPEN(extent) extent
#endif
void pointer_of_unknown_length(int n, unsigned rows[OPEN(n)][n]) {
    for (int pivot = n - 1; pivot >= 0; pivot--)
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= pivot; j++)
                if (i != pivot) rows[i][j] += rows[pivot][j];
}
