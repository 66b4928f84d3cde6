// Each outer loop would be parallel under a condition that only empty or tiny loops meet.
// serial: a b c d
// parallel: j k e
// case: n=20 m=9
// case: n=3 m=2
// case: n=1 m=1
void hollow_guards(int n, int m, unsigned A[2 * n * m], unsigned B[n * m + m * m], unsigned C[n * n + n * m + m],
                   unsigned D[n * m + n + 1], unsigned E[n * m], unsigned F[(n + 1) * (m + 1)]) {
    for (int a = 0; a < n; a++)
        for (int j = 0; j < n * m; j++)
            A[a * m + j] *= A[a * m + j] + a;
    for (int b = 0; b < n; b++)
        for (int k = 0; k < m * m; k++)
            B[b * m + k] *= B[b * m + k] + b;
    for (int c = 0; c < n; c++) {
        unsigned seen = 0;
        for (int p = 0; p < m; p++)
            seen += C[c * n + p] *= C[c * n + p] + c;
        for (int q = 0; q <= n; q++)
            D[c * m + q] *= D[c * m + q] + seen;
    }
    for (int d = 0; d < n; d++)
        for (int r = 0; r < m; r++)
            E[d * m + r] = E[r * n + d] * E[r * n + d] + 1;
    // This one needs no guard, although its rows are shorter than its reach when m is 1 or 2.
    for (int t = 2; t <= n + m; t++)
        for (int e = t - m > 1 ? t - m : 1; e <= (t - 1 < n ? t - 1 : n); e++)
            F[e * (m + 1) + t - e] = F[(e - 1) * (m + 1) + t - e - 1] * F[e * (m + 1) + t - e - 1] + 1;
}
