// Four rows go through each pass together.
// case: rows=19 cols=1000 in=-8..8
// case: rows=300 cols=7 in=-8..8
// bench: rows=32768 cols=4096 in=-8..8
// bench: rows=1048576 cols=100 in=-8..8
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void softmax(int rows, int cols, const float in[rows][cols], float out[rows][cols]) {
    for (int i0 = 0; i0 < rows; i0 += 4) {
        int count = MIN(4, rows - i0);
        float top[4], sum[4];
        for (int r = 0; r < count; r++) {
            top[r] = -INFINITY;
            sum[r] = 0;
        }
        for (int j = 0; j < cols; j++)
            for (int r = 0; r < count; r++)
                top[r] = fmaxf(top[r], in[i0 + r][j]);
        for (int j = 0; j < cols; j++)
            for (int r = 0; r < count; r++)
                sum[r] += expf(in[i0 + r][j] - top[r]);
        for (int r = 0; r < count; r++)
            for (int j = 0; j < cols; j++)
                out[i0 + r][j] = expf(in[i0 + r][j] - top[r]) / sum[r];
    }
}
