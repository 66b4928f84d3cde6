// Four rows are summed side by side, and the rows that are left over one by one.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    int i;
    for (i = 0; i + 4 <= rows; i += 4) {
        float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
        for (int j = 0; j < cols; j++) {
            s0 += A[i][j];
            s1 += A[i + 1][j];
            s2 += A[i + 2][j];
            s3 += A[i + 3][j];
        }
        sums[i] = s0;
        sums[i + 1] = s1;
        sums[i + 2] = s2;
        sums[i + 3] = s3;
    }
    for (; i < rows; i++) {
        float s = 0;
        for (int j = 0; j < cols; j++)
            s += A[i][j];
        sums[i] = s;
    }
}
