// Searches that a flag ends, in the spellings of programmers who avoid `goto`.
// parallel: i j k row column
// case: n=1 image=0..100
// case: n=70 image=0..3000
// case: n=300 image=100..200
void first_hits(int n, const int image[n][n], int where[6]) {
    int first = -1;
    for (int k = 0; k < n && first < 0; k++)
        if (image[k][k] % 7 == 0) first = k;
    where[0] = first;

    bool found = false;
    for (int i = 0; i < n && !found; i++)
        for (int j = 0; j < n && !found; j++)
            if (image[i][j] < 9) {
                found = true;
                where[1] = i;
                where[2] = j;
            }
    where[3] = found;

    int done = 0;
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++)
            if (image[column][row] % 100 == 42) {
                where[4] = row * n + column;
                done = 1;
                break;
            }
        if (done) break;
    }
    where[5] = done;
}
