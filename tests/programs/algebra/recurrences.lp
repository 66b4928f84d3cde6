// Linear recurrences of the first and second order, in scalars and in arrays.
// scan: a b c d e f g h i
// case: n=5000 keep=0.99 x=1..2 v=0..9
// case: n=1 keep=2 x=1..2 v=0..9
// case: n=0 keep=2 x=1..2 v=0..9
void recurrences(int n, float keep, const float x[n], const int v[n], float smooth[n], double filtered[n + 2],
                 unsigned terms[n], long twice[n], float restarted[n], unsigned grid[n][40], double ends[4]) {
    float level = 3, top = 0;
    for (int a = 0; a < n; a++) {
        level += (1 - keep) * (x[a] - level);
        smooth[a] = level;
        top = fmaxf(top, level);
    }
    double value = 0;
    for (int b = n - 1; b >= 0; b--)
        value = fma(value, keep, x[b]);
    for (int c = 2; c < n + 2; c++)
        filtered[c] = x[c - 2] + 1.2 * filtered[c - 1] - 0.5 * filtered[c - 2];
    unsigned one = 0, other = 1;
    for (int d = 0; d < n; d++) {
        unsigned next = one + other;
        one = other;
        terms[d] = other = next;
    }
    long sum = 0, sum_of_sums = 0;
    for (int e = 0; e < n; e++) {
        sum += v[e];
        sum_of_sums += sum;
        twice[e] = sum_of_sums;
    }
    float part = NAN;
    for (int f = 0; f < n; f++) {
        if (v[f] == 0) part = 0;
        part += f % 1000 == 500 ? INFINITY : x[f];
        restarted[f] = part;
    }
    unsigned char hash = 1;
    for (int g = 0; g < n; g++)
        for (int h = 0; h < 40; h++)
            hash = (hash << 5) - hash + grid[g][h];
    unsigned seed = 1;
    for (int i = 0; i < n; i++) {
        seed = seed * 1664525u + 1013904223u;
        for (int j = 0; j < 40; j++)
            grid[i][j] = seed >> j % 32;
    }
    ends[0] = level + top, ends[1] = value, ends[2] = one, ends[3] = hash;
}
