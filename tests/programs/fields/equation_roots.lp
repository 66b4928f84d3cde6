// Searches whose solutions are far apart in some rows and crowded in others, with several in one run of the last loop.
// parallel: a b c x y z
// case: n=65 m=37 capacity=9000 table=0..50
// case: n=64 m=9 capacity=40 table=0..9
void equation_roots(int n, int m, int capacity, const int table[m], int roots[capacity][3], long pairs[2 * n * n * m],
                    long counts[2]) {
    int found = 0;
    for (int a = 0; a < n; a++)
        for (int b = 0; b < n; b++)
            for (int c = 0; c < m; c++)
                if (a * b % (3 + 9 * a) - 2 == table[c] / 2 && found < capacity) {
                    roots[found][0] = a;
                    roots[found][1] = b;
                    roots[found++][2] = c;
                }
    counts[0] = found;

    long written = 0;
    for (int x = 0; x < n; x++)
        for (int y = 0; y < n; y++)
            for (int z = 2 * m - 1; z > 0; z -= 2)
                if ((x ^ y) * x == z / 4) {
                    pairs[written] = x * n + y;
                    pairs[written + 1] = z;
                    written += 2;
                }
    counts[1] = written;
}
