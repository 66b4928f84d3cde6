// A running total along each row.
// parallel: i j
// case: rows=5 cols=77 in=0..1
// case: rows=2 cols=8200 in=0..1
// bench: rows=100003 cols=1009 in=0..1
// bench: rows=101 cols=1000003 in=0..1
void row_totals(int rows, int cols, const float in[rows][cols], float out[rows][cols]) {
    for (int i = 0; i < rows; i++) {
        float total = 0;
        for (int j = 0; j < cols; j++) {
            total += in[i][j];
            out[i][j] = total;
        }
    }
}
