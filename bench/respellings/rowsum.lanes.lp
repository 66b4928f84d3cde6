// Eight lanes for each row, which a tree of additions then combines.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    for (int i = 0; i < rows; i++) {
        float lane[8];
        for (int l = 0; l < 8; l++)
            lane[l] = 0;
        int j = 0;
        for (; j <= cols - 8; j += 8)
            for (int l = 0; l < 8; l++)
                lane[l] += A[i][j + l];
        for (int half = 4; half > 0; half /= 2)
            for (int l = 0; l < half; l++)
                lane[l] += lane[l + half];
        float sum = lane[0];
        for (; j < cols; j++)
            sum += A[i][j];
        sums[i] = sum;
    }
}
