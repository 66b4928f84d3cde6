// Each row is copied, and then helpers work on it in place, pass by pass.
// case: rows=19 cols=1000 in=-8..8
// case: rows=300 cols=7 in=-8..8
// bench: rows=32768 cols=4096 in=-8..8
// bench: rows=1048576 cols=100 in=-8..8
static void normalize(int n, float x[]) {
    float top = x[0];
    for (int j = 1; j < n; j++)
        top = x[j] > top ? x[j] : top;
    for (int j = 0; j < n; j++)
        x[j] = expf(x[j] - top);
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += x[j];
    float scale = 1 / sum;
    for (int j = 0; j < n; j++)
        x[j] *= scale;
}

void softmax(int rows, int cols, const float in[rows][cols], float out[rows][cols]) {
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < cols; j++)
            out[i][j] = in[i][j];
        normalize(cols, out[i]);
    }
}
