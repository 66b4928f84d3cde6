// Several iterations store to one element, and the last of them wins.
// reduction: a b c d e g
// parallel: f
// case: rows=40 n=300 slots=37 keys=0..37
// case: rows=3 n=50 slots=9000 keys=0..9000
// case: rows=2 n=0 slots=5 keys=0..5
void last_stores(int rows, int n, int slots, const int keys[rows][n], const int v[rows][n], int latest[slots],
                 int when[slots], int image[slots][3], int halves[n], int copies[slots][rows], int pairs[slots],
                 int count[1]) {
    int stored = 0;
    for (int a = n - 1; a >= 0; a--)
        if (v[0][a] > 20) {
            int key = keys[0][a];
            latest[key] = v[0][a];
            when[key] = a;
            stored++;
        }
    count[0] = stored;
    for (int b = 0; b < rows; b++)
        for (int c = 0; c < n; c++)
            image[keys[b][c]][v[b][c] % 3] = b * n + c;
    for (int d = 0; d < n; d++)
        halves[d / 3] = v[1][d];
    for (int e = 0; e < n; e++)
        for (int f = 0; f < rows; f++)
            copies[keys[0][e]][f] = v[f][e];
    for (int g = 0; g < n; g++) {
        pairs[keys[0][g]] = g;
        pairs[keys[1][g]] = -g;
    }
}
