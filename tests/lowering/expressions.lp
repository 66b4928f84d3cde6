static const int BIAS = 2 + 3;
static const short TABLE[][2] = {{1}, {2, 3}};
void appends(int n, const int k[n], int *out, int count[1], unsigned char bins[][4]) {
    int used = 0;
    for (int i = 0; i < n; i++) {
        out[used++] = k[i];
        out[count[0]++] = TABLE[i & 1][0] + BIAS;
        bins[k[i]][0]++;
        out[used++] = used;
    }
}
void conversions(bool b, float x, long w, bool any[1], double d[50000 * 50000]) {
    any[0] |= b && (x < 1) != 0;
    d[0] = d[1] = fmax(x, w) + (w > 0 ? 1 : 2u);
}
void locals(int n, int A[n]) {
    int m = n + 1, known[m], unknown[A[0] * 2], few[3] = {n}, many[9][9] = {1};
    n = 0;
}
