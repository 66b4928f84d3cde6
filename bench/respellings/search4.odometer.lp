// One loop steps an array of four digits.
// case: n=30 target=1984 capacity=4096
// case: n=30 target=1984 capacity=5
// case: n=12 target=-100000 capacity=8
// bench: n=100 target=1984 capacity=65536
void search4(int n, int target, int capacity, int solutions[capacity][4], int count[1]) {
    int found = 0, v[4] = {1, 1, 1, 1};
    for (long done = 0; done < (long)n * n * n * n; done++) {
        if (v[0] * v[0] + 3 * v[1] * v[2] - v[3] * (v[0] + 7) == target) {
            if (found < capacity)
                for (int e = 0; e < 4; e++)
                    solutions[found][e] = v[e];
            found++;
        }
        for (int e = 3; e >= 0; e--) {
            if (++v[e] <= n)
                break;
            v[e] = 1;
        }
    }
    count[0] = found;
}
