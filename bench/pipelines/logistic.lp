// Fits a logistic regression by gradient descent, and records the loss of each epoch.
// case: n=150 d=11 epochs=3 rate=0.5 label=0..2
// bench: n=1048576 d=128 epochs=8 rate=0.5
// bench: n=8192 d=48 epochs=200 rate=0.5
void logistic(int n, int d, int epochs, float rate, const float x[n][d], const int label[n], float w[d],
              float loss[epochs]) {
    float gradient[d];
    for (int j = 0; j < d; j++)
        w[j] = 0;
    for (int e = 0; e < epochs; e++) {
        double total = 0;
        for (int j = 0; j < d; j++)
            gradient[j] = 0;
        for (int i = 0; i < n; i++) {
            float z = 0;
            for (int j = 0; j < d; j++)
                z += w[j] * x[i][j];
            float p = 1 / (1 + expf(-z));
            total -= logf(label[i] ? p : 1 - p);
            for (int j = 0; j < d; j++)
                gradient[j] += (p - label[i]) * x[i][j];
        }
        for (int j = 0; j < d; j++)
            w[j] -= rate * (gradient[j] / n + 0.01f * w[j]);
        loss[e] = total / n;
    }
}
