// The columns are added one after another, and the first one starts the sums.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    for (int i = 0; i < rows; i++)
        sums[i] = cols > 0 ? A[i][0] : 0;
    for (int j = 1; j < cols; j++)
        for (int i = 0; i < rows; i++)
            sums[i] += A[i][j];
}
