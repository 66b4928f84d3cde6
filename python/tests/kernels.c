// The programs that the tests call on every device.

void rowsum(int n, int m, const float A[n][m], float sums[n]) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++) sum += A[i][j];
        sums[i] = sum;
    }
}

// It leaves the first row and the first column of B as they are.
void inner(int n, int m, const int A[n][m], int B[n][m]) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < m; j++) B[i][j] = A[i][j] + 100 * i + j;
}

// `x` may be `y`.
void scale(int n, float a, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) y[i] = a * x[i];
}

void gather(int n, const int index[n], const float *from, float to[n]) {
    for (int i = 0; i < n; i++) to[i] = from[index[i]];
}

// Its loops are parallel only when m <= pitch.
void rows(int n, int m, int pitch, float *A) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) A[i * pitch + j] += 1;
}

// Two outputs, which may be parts of one array.
void split(int n, const float *x, float *low, float *high) {
    for (int i = 0; i < n; i++) {
        low[i] = x[i] - 1;
        high[i] = x[i] + 1;
    }
}

// Names that Python wants for itself, and the ends of the integers' ranges.
void lambda(unsigned long max, signed char stream, _Bool in, unsigned long out[3]) {
    for (int i = 0; i < 3; i++) out[i] = i == 0 ? max : i == 1 ? stream + 128 : in;
}

void conjugate(int n, const float _Complex from[n], float _Complex to[n]) {
    for (int i = 0; i < n; i++) to[i] = ~from[i];
}
