// The values of the innermost loop are computed into a row first, and then compared.
// case: n=16 target=2001 capacity=4096
// case: n=16 target=2001 capacity=3
// bench: n=100 target=2001 capacity=1048576
void search5(int n, int target, int capacity, int solutions[capacity][5], int count[1]) {
    int found = 0, values[n + 1];
    for (int a = 0; a <= n; a++)
        for (int b = 0; b <= n; b++)
            for (int c = 0; c <= n; c++)
                for (int d = 0; d <= n; d++) {
                    for (int e = 0; e <= n; e++)
                        values[e] = a * a * b - c * d * e + 7 * (b ^ e) + c;
                    for (int e = 0; e <= n; e++) {
                        if (values[e] != target)
                            continue;
                        int at = found++;
                        if (at >= capacity)
                            continue;
                        solutions[at][0] = a;
                        solutions[at][1] = b;
                        solutions[at][2] = c;
                        solutions[at][3] = d;
                        solutions[at][4] = e;
                    }
                }
    count[0] = found;
}
