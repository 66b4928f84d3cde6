// One loop walks the whole matrix, and starts a new sum at each first column.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    for (long at = 0; at < (long)rows * cols; at++) {
        int i = at / cols, j = at % cols;
        if (j == 0)
            sums[i] = 0;
        sums[i] += A[i][j];
    }
}
