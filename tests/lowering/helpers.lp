static int least(int a, int b) { return a < b ? a : b; }
static int at(int row, int cols, int col) { return row * cols + col; }
static void add_to(float *total, float x) { *total += x; }
static int find(int m, const float row[m]) {
    for (int j = 0; j < m; j++)
        if (row[j] > 0)
            return j;
    return -1;
}
void calls(int n, int m, const float A[n][m], int out[n * m], float sums[n]) {
    for (int i = 0; i < least(n, m + 4); i++) {
        out[at(i + 1, m, 2)] = least(out[i], i);
        add_to(&sums[i], A[i][0]);
        out[i] = find(m, A[i]) + find(m, A[0]);
    }
}
