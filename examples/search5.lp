// Lists every solution of an equation in five unknowns, in the order of the loops, and counts them.
static int f(int a, int b, int c, int d, int e) { return a * a * b - c * d * e + 7 * (b ^ e) + c; }

void search5(int n, int target, int capacity, int solutions[capacity][5], int count[1]) {
    int found = 0;
    for (int a = 0; a <= n; a++)
        for (int b = 0; b <= n; b++)
            for (int c = 0; c <= n; c++)
                for (int d = 0; d <= n; d++)
                    for (int e = 0; e <= n; e++)
                        if (f(a, b, c, d, e) == target) {
                            if (found < capacity) {
                                solutions[found][0] = a;
                                solutions[found][1] = b;
                                solutions[found][2] = c;
                                solutions[found][3] = d;
                                solutions[found][4] = e;
                            }
                            found++;
                        }
    count[0] = found;
}
