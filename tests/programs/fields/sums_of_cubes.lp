// Number theory: a search with few solutions, long enough for the kernel that tests strips, with a ragged last strip.
// parallel: a b c d
// case: n=53 m=6 capacity=900
void sums_of_cubes(int n, int m, int capacity, int found[capacity][4], int count[1]) {
    int next = 0;
    for (int a = 1; a <= n; a++)
        for (int b = 1; b <= n; b++)
            for (int c = 1; c <= n; c++)
                for (int d = 1; d <= m; d++)
                    if (a * a * a + b * b * b == c * c * c + d * d * d && next < capacity) {
                        found[next][0] = a;
                        found[next][1] = b;
                        found[next][2] = c;
                        found[next++][3] = d;
                    }
    count[0] = next;
}
