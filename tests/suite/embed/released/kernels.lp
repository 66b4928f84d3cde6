// Written against release 38fdc71, as are the callers beside it. Do not edit any of them.

void fill(int rows, int columns, int pitch, float value, float A[rows * pitch]) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            A[i * pitch + j] = value;
}

void count(int n, int bins, const int keys[n], unsigned counts[bins]) {
    for (int i = 0; i < n; i++)
        counts[keys[i]]++;
}

void match(long n, _Bool negate, const char *weights, const double x[n][2], long out[n], double total[1]) {
    for (long i = 0; i < n; i++) {
        out[i] = negate ? -weights[i] : weights[i];
        total[0] += x[i][0] * x[i][1];
    }
}

void shift(int n, int by, int parts, const short from[n], short to[n]) {
    for (int i = 0; i < n / parts; i++)
        to[i] = from[i + by];
}
