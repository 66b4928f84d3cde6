// Each of the three passes covers all rows, and arrays keep the maxima and the sums.
// case: rows=19 cols=1000 in=-8..8
// case: rows=300 cols=7 in=-8..8
// bench: rows=32768 cols=4096 in=-8..8
// bench: rows=1048576 cols=100 in=-8..8
void softmax(int rows, int cols, const float in[rows][cols], float out[rows][cols]) {
    float top[rows], sum[rows];
    for (int i = 0; i < rows; i++) {
        top[i] = -INFINITY;
        for (int j = 0; j < cols; j++)
            top[i] = fmaxf(top[i], in[i][j]);
    }
    for (int i = 0; i < rows; i++) {
        sum[i] = 0;
        for (int j = 0; j < cols; j++) {
            out[i][j] = expf(in[i][j] - top[i]);
            sum[i] += out[i][j];
        }
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            out[i][j] /= sum[i];
}
