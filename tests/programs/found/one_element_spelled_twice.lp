// Each branch spells the element in its own way, so neither may keep it in a scalar that the other misses.
// flags: --strict-fp
// case: steps=3 n=9 x=1..9 a=0..9 b=0..9
void one_element_spelled_twice(int steps, int n, const int x[n], int a[n * n], int b[n * n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int t = 0; t < steps; t++)
                if (i == j) a[i * n + j] = 7;
                else a[(i + 1) * n + j - n] = a[i * n + j] * 3 + x[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            b[i * n + j] = 1;
            for (int t = 0; t < steps; t++)
                if (i == j) b[i * n + j] = b[i * n + j] * b[i * n + j] + 1;
                else b[(i + 1) * n + j - n] = b[(i + 1) * n + j - n] * b[(i + 1) * n + j - n] + x[j];
        }
}
