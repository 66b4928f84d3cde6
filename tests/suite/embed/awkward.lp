// Names that Rust, Python or a launcher wants for itself, and arrays whose lengths only the caller knows.

void match(int Size, int device, int call, int None, int D, int lambda, int stream, int N, int int_,
           const int PROGRAM[Size], int grid[Size], const int max[Size + 1]) {
    for (int divisor = 0; divisor < Size; divisor++)
        grid[divisor] = PROGRAM[divisor] + max[divisor + 1] + device + 2 * call + 3 * None + 4 * D + 5 * lambda +
                        6 * stream + 7 * N + 8 * int_;
}

void Error(int len, float range[len]) {
    for (int i = 0; i < len; i++) range[i] = 1;
}

void gather(int n, const int *index, const float *from, float *to) {
    for (int i = 0; i < n; i++) to[i] = from[index[i]];
}

void strided(long n, long stride, long start, float *A) {
    for (long i = 0; i < n; i++) A[start + i * stride] = 1;
}

void rows(long n, long m, long limit, double A[n][m]) {
    for (long i = 0; i < limit; i++)
        for (long j = 0; j < m; j++) A[i][j] = 1;
}

void parts(int n, int count, int A[n]) {
    for (int i = 0; i < n / count; i++) A[i] = 1;
}
