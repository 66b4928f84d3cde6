// A perceptron with one hidden layer, kept in the caller's scratch array, and a softmax over its classes.
// case: batch=9 inputs=21 width=35 classes=7
// bench: batch=65536 inputs=256 width=512 classes=100
// bench: batch=1048576 inputs=32 width=64 classes=10
static void affine(int rows, int from, int to, const float x[rows * from], const float w[from * to], const float b[to],
                   float y[rows * to]) {
    for (int r = 0; r < rows; r++) {
        for (int j = 0; j < to; j++)
            y[r * to + j] = b[j];
        for (int k = 0; k < from; k++)
            for (int j = 0; j < to; j++)
                y[r * to + j] += x[r * from + k] * w[k * to + j];
    }
}

static void softmax(int n, float z[n]) {
    float top = z[0], total = 0;
    for (int j = 1; j < n; j++)
        top = fmaxf(top, z[j]);
    for (int j = 0; j < n; j++) {
        z[j] = expf(z[j] - top);
        total += z[j];
    }
    for (int j = 0; j < n; j++)
        z[j] /= total;
}

void classify(int batch, int inputs, int width, int classes, const float x[batch * inputs],
              const float w1[inputs * width], const float b1[width], const float w2[width * classes],
              const float b2[classes], float hidden[batch * width], float chance[batch * classes]) {
    affine(batch, inputs, width, x, w1, b1, hidden);
    for (int i = 0; i < batch * width; i++)
        if (hidden[i] < 0) hidden[i] = 0;
    affine(batch, width, classes, hidden, w2, b2, chance);
    for (int r = 0; r < batch; r++)
        softmax(classes, &chance[r * classes]);
}
