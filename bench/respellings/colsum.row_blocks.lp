// Blocks of rows are summed in a scratch row, which is then added to the result.
// case: rows=301 cols=37 A=0..1
// case: rows=50001 cols=2 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void colsum(int rows, int cols, const float A[rows][cols], float sums[cols]) {
    float part[cols];
    for (int j = 0; j < cols; j++)
        sums[j] = 0;
    for (int first = 0; first < rows; first += 128) {
        for (int j = 0; j < cols; j++)
            part[j] = 0;
        for (int i = first; i < first + 128 && i < rows; i++)
            for (int j = 0; j < cols; j++)
                part[j] += A[i][j];
        for (int j = 0; j < cols; j++)
            sums[j] += part[j];
    }
}
