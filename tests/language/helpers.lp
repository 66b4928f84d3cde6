// case: n=5 m=3
// case: n=1 m=1
typedef float vector[3];
static int later(int);
float square(float x) { return x * x; }
static inline int least(int a, int b) { return a < b ? a : b; }
static unsigned char narrow(short x) { return x + 200; }
static bool is_odd(int x) { return x & 1; }
static float dot(int length, const float *a, const float b[length]) {
    float sum = 0;
    while (length-- > 0)
        sum += a[length] * b[length];
    return sum;
}
static void swap(int *a, int *b) {
    int kept = *a;
    *a = *b;
    b[0] = kept;
}
static void order(int *a, int *b) {
    if (*a <= *b)
        return;
    swap(a, b);
}
static int find(int length, const int *row, int least) {
    for (int at = 0; at < length; at++)
        if (row[at] >= least)
            return at;
    return -1;
}
static int sign(double x) {
    if (x < 0)
        return -1;
    else if (x > 0)
        return 1;
    else
        return 0;
}
static int corner(int rows, size_t cols, int (*grid)[cols]) { return grid[rows - 1][cols - 1] + **grid; }
static float norm(const vector v) { return square(v[0]) + square(v[1]) + square(v[2]); }
static int prefix_total(int length, const int *row) {
    int sums[length + 1];
    sums[0] = 0;
    for (int at = 0; at < length; at++)
        sums[at + 1] = sums[at] + row[at];
    length = 0;
    return sums[sizeof sums / sizeof *sums - 1];
}
static void advance(int *row, int *position) {
    ++*position;
    row[0] = *position;
}
static int padded(int length) {
    int more = length + 1;
    return more;
}
void clear(int length, int row[length]) {
    for (int at = 0; at < length; at++)
        row[at] = 0;
}

void helpers(int n, int m, const float x[n][m], const vector p[n], int grid[n][m], const int flat[n * m],
             float real[n][2], int out[n][10], int spare[n][2]) {
    for (int i = 0; i < n; i++) {
        real[i][0] = dot(m, x[i], x[n - 1 - i]);
        real[i][1] = norm(p[i]);
        int a = grid[i][0], b = 50;
        order(&a, &b);
        order(&grid[i][0], &grid[i][m - 1]);
        out[i][0] = a - 2 * b;
        out[i][1] = find(m, grid[i], 60) + 10 * find(m, &flat[i * m], 30);
        out[i][2] = sign(x[i][0]) + narrow(a * 1000) + is_odd(a + b);
        out[i][3] = corner(n, m, grid) + corner(1, m, &grid[i]);
        out[i][4] = prefix_total(least(i, m), grid[i]);
        out[i][5] = least(least(a, i + 40), least(b - 1, later(i)));
        for (int j = 0; j < least(i + 1, m); j++)
            out[i][6] += j;
        int row = i, room = padded(i), scratch[room];
        out[i][9] = scratch[i] = sizeof scratch;
        const int *kept = grid[row], *tail = &flat[row * m];
        clear(2, spare[row]);
        advance(spare[row], &row);
        out[i][7] = kept[m - 1] + *tail + row;
    }
    n--;
    out[n][8] = n;
}

static int later(int x) { return 7 * x; }
