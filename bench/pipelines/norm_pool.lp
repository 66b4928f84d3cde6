// A pointwise convolution, batch normalization with the batch's own statistics, a rectifier, then 2 x 2 max pooling.
// case: batch=3 inputs=5 outputs=7 h=3 w=5
// bench: batch=64 inputs=64 outputs=128 h=28 w=28
// bench: batch=256 inputs=8 outputs=16 h=56 w=56
void norm_pool(int batch, int inputs, int outputs, int h, int w, const float x[batch][inputs][2 * h][2 * w],
               const float weight[outputs][inputs], const float gamma[outputs], const float beta[outputs],
               float y[batch][outputs][2 * h][2 * w], float pooled[batch][outputs][h][w]) {
    for (int n = 0; n < batch; n++)
        for (int o = 0; o < outputs; o++)
            for (int i = 0; i < 2 * h; i++)
                for (int j = 0; j < 2 * w; j++) {
                    float sum = 0;
                    for (int c = 0; c < inputs; c++)
                        sum += weight[o][c] * x[n][c][i][j];
                    y[n][o][i][j] = sum;
                }
    for (int o = 0; o < outputs; o++) {
        double sum = 0, squares = 0;
        for (int n = 0; n < batch; n++)
            for (int i = 0; i < 2 * h; i++)
                for (int j = 0; j < 2 * w; j++) {
                    sum += y[n][o][i][j];
                    squares += y[n][o][i][j] * y[n][o][i][j];
                }
        int count = batch * 4 * h * w;
        float mean = sum / count, scale = gamma[o] / sqrtf(squares / count - mean * mean + 1e-5f);
        for (int n = 0; n < batch; n++)
            for (int i = 0; i < h; i++)
                for (int j = 0; j < w; j++) {
                    float best = 0;
                    for (int di = 0; di < 2; di++)
                        for (int dj = 0; dj < 2; dj++)
                            best = fmaxf(best, (y[n][o][2 * i + di][2 * j + dj] - mean) * scale + beta[o]);
                    pooled[n][o][i][j] = best;
                }
    }
}
