// The solver cannot settle these subscripts, which must not use up the compiler's steps.
// case: q=9 n=7 p=3 out=0..9
void wrapping_counter_in_stepped_nest(int q, int n, size_t p, char out[q * n * p * n * p + 4]) {
    unsigned next = 0;
    for (int i = 2; i < q; i += 3)
        for (int k = n - 1; k >= 0; k--)
            for (int l = 0; l < p; l++)
                for (uint64_t m = 1; m < n; m += 4)
                    for (int j = 0; j < p; j++)
                        out[++next] = j;
}
