// Four rows are added in each pass over the sums.
// case: rows=301 cols=37 A=0..1
// case: rows=50001 cols=2 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void colsum(int rows, int cols, const float A[rows][cols], float sums[cols]) {
    for (int j = 0; j < cols; j++)
        sums[j] = 0;
    int i = 0;
    for (; i + 3 < rows; i += 4)
        for (int j = 0; j < cols; j++)
            sums[j] += (A[i][j] + A[i + 1][j]) + (A[i + 2][j] + A[i + 3][j]);
    for (; i < rows; i++)
        for (int j = 0; j < cols; j++)
            sums[j] += A[i][j];
}
