// Each block of the vectors leaves a partial sum in an array, and a second loop adds those.
// case: n=100003 x=0..1 y=0..1
// case: n=0
// bench: n=268435456 x=0..1 y=0..1
#define BLOCK 4096
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void dot(int n, const float x[n], const float y[n], float result[1]) {
    int blocks = (n + BLOCK - 1) / BLOCK;
    float partial[blocks + 1];
    for (int b = 0; b < blocks; b++) {
        partial[b] = 0;
        for (int i = b * BLOCK; i < MIN((b + 1) * BLOCK, n); i++)
            partial[b] += x[i] * y[i];
    }
    result[0] = 0;
    for (int b = 0; b < blocks; b++)
        result[0] += partial[b];
}
