// Each row is summed from its last element, which starts the sum.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    for (int i = rows - 1; i >= 0; i--) {
        int j = cols - 1;
        float sum = A[i][j];
        while (--j >= 0)
            sum += A[i][j];
        sums[i] = sum;
    }
}
