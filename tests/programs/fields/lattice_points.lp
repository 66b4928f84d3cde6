// Loops that end at a square root, and blocks whose size is an argument.
// parallel: a b c tile i y x
// case: n=0 block=1 big=0
// case: n=24 block=5 big=-1
// case: n=25 block=25 big=9007199515875288
// case: n=3001 block=7 big=9007199515875289
void lattice_points(int n, int block, long big, const int values[n], int copy[n], int pooled[n][n], long results[4]) {
    long inside = 0;
    int a;
    for (a = 0; a * a <= n; a++)
        for (int b = -3; a * a + 2 * b * b < n; b += 2) inside += a + b;
    results[0] = inside;
    results[1] = a;

    // 94906267 is the root of 9007199515875289, and a double cannot tell that number from the one before.
    long sum = 0, c;
    for (c = 94906200; big >= c * c; c++) sum += c;
    results[2] = sum;
    results[3] = c;

    for (int tile = 0; tile < (n + block - 1) / block; tile++)
        for (int i = tile * block; i < n && i < tile * block + block; i++) copy[i] = values[i] / 2 + tile;

    for (int y = 0; y < n / block; y++)
        for (int x = 0; x < n / block; x++) pooled[y][x] = values[y * block] / 2 - values[x * block + block - 1] / 2;
}
