// Each pass takes two elements a step, and multiplies by the reciprocal at the end.
// case: rows=19 cols=1000 in=-8..8
// case: rows=300 cols=7 in=-8..8
// bench: rows=32768 cols=4096 in=-8..8
// bench: rows=1048576 cols=100 in=-8..8
void softmax(int rows, int cols, const float in[rows][cols], float out[rows][cols]) {
    for (int i = 0; i < rows; i++) {
        float m0 = -INFINITY, m1 = -INFINITY;
        int j;
        for (j = 0; j + 1 < cols; j += 2) {
            m0 = fmaxf(m0, in[i][j]);
            m1 = fmaxf(m1, in[i][j + 1]);
        }
        if (j < cols)
            m0 = fmaxf(m0, in[i][j]);
        float top = fmaxf(m0, m1), s0 = 0, s1 = 0;
        for (j = 0; j + 1 < cols; j += 2) {
            s0 += out[i][j] = expf(in[i][j] - top);
            s1 += out[i][j + 1] = expf(in[i][j + 1] - top);
        }
        if (j < cols)
            s0 += out[i][j] = expf(in[i][j] - top);
        float scale = 1 / (s0 + s1);
        for (j = 0; j < cols; j++)
            out[i][j] *= scale;
    }
}
