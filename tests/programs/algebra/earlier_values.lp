// Scalars that follow from the counter, or from what the iteration before computed.
// parallel: a b c d e f g h
// case: rows=7 n=1500 v=-9..10 w=-9..10
// case: rows=3 n=1 v=-9..10 w=-9..10
// case: rows=2 n=0 v=-9..10 w=-9..10
void earlier_values(int rows, int n, const int v[rows][n], int w[n], int out[4][n], int steps[rows][n], int both[2 * n + 2],
                    int ends[6]) {
    int behind = n - 1, farther = 0;
    for (int a = 0; a < n; a++) {
        out[0][a] = v[0][a] + 2 * v[0][behind] + 3 * v[0][farther];
        farther = behind;
        behind = a;
    }
    int last = 1, older = 2;
    for (int b = n - 1; b >= 0; b -= 2) {
        int level = v[1][b] > 0 ? v[1][b] : 0;
        out[1][b] = level - 2 * last + older;
        older = last;
        last = level;
    }
    int old = 4;
    for (int c = 0; c < n; c++) {
        int own = w[c];
        w[c] = own * own - old;
        old = own;
    }
    int previous = 5;
    for (int d = 0; d < rows; d++)
        for (int e = 0; e < n; e++) {
            steps[d][e] = v[d][e] - previous;
            previous = v[d][e];
        }
    int here = 0, there = 1;
    for (int f = 0; f < n; f++) {
        out[2][f] = here * 10 + there;
        int was = here;
        here = there + 1;
        there = was + 3;
    }
    int at = -1;
    for (int g = 0; g < n; g++) {
        if (v[0][g] > 0) { at++; both[at] = 1; at++; } else { both[at + 1] = 2; at += 2; }
        both[at] = g;
    }
    int latest = -7;
    for (int h = 0; h < n; h++) {
        if (v[0][h] == 9) latest = h;
        out[3][h] = latest;
    }
    ends[0] = behind + farther, ends[1] = last + 3 * older, ends[2] = old + previous, ends[3] = here, ends[4] = there + at;
    ends[5] = latest;
}
