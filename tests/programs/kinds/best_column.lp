// The position of the greatest int in each row.
// parallel: i j
// case: rows=23 cols=517 scores=0..1000
// bench: rows=250007 cols=1001 scores=0..1000000000
void best_column(int rows, int cols, const int scores[rows][cols], long best[rows]) {
    for (int i = 0; i < rows; i++) {
        int top = -1, at = 0;
        for (int j = 0; j < cols; j++)
            if (scores[i][j] > top) {
                top = scores[i][j];
                at = j;
            }
        best[i] = at;
    }
}
