// Nests for sizes past 2^32, which huge.cpp runs.

void ramp(long n, unsigned char A[n]) {
    for (long i = 0; i < n; i++)
        A[i] = i % 251;
}

void flattened(int a, int b, int c, int pitch, unsigned char A[a * b * pitch]) {
    for (int i = 0; i < a; i++)
        for (int j = 0; j < b; j++)
            for (int k = 0; k < c; k++)
                A[i * b * pitch + j * pitch + k] += i + 3 * j + 5 * k;
}

void summary(long n, const unsigned char A[n], long out[2]) {
    long sum = 0, last_zero = -1;
    for (long i = 0; i < n; i++) {
        sum += A[i];
        if (A[i] == 0) last_zero = i;
    }
    out[0] = sum;
    out[1] = last_zero;
}

void keep(long n, const unsigned char A[n], unsigned char kept[n], long count[1]) {
    long next = 0;
    for (long i = 0; i < n; i++)
        if (A[i] != 7) kept[next++] = A[i];
    count[0] = next;
}

void triangles(int n, long count[1]) {
    long found = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            found += j < i;
    count[0] = found;
}
