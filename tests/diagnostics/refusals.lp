struct point { float x, y; };
void f(int n, struct point p[n]) { for (int i = 0; i < n; i++) p[i].x = 0; }
// ---
void f(int n, float *A) {
    float *p = A + 1;
    *A++ = 0;
    *(A + n) = 1;
    A += 2;
}
// ---
static int odd(int n);
static int even(int n) { return n == 0 || odd(n - 1); }
static int odd(int n) { return n != 0 && even(n - 1); }
void f(int A[1]) { A[0] = even(A[0]); }
// ---
void f(int n) { again: if (n--) goto again; }
// ---
void f(int n, float A[n]) {
    float *t = (float *)malloc(n * sizeof(float));
    memset(A, 0, n * sizeof(float));
    printf("%d\n", n);
    A[0] = rand();
    A[1] = max(A[0], 1);
    A[2] = sqrtl(2);
    exit(1);
}
// ---
void f(float **A, void *data, float (*op)(float), float B[][]) {}
// ---
void f(int n, float A[n], float B[n]) {
    float *p;
    A = B;
    A[0] = (n ? A : B)[0];
    A[1] = ((int *)B)[0];
}
// ---
int steps = 10;
static const char *name = "x";
void f(int A[1]) { static int calls; A[0] = steps; }
// ---
void f(long double x, double A[1]) { A[0] = 1.0L; }
// ---
void f(float _Complex z, __int128 wide, __typeof__(z) same) { ({ 1; }); }
// ---
typedef float four __attribute__((vector_size(16)));
__global__ void f(float *A) {}
// ---
static float *row(float *A) { return A; }
void f(int n, ...) {}
// ---
void f(int n, int A[n]) { switch (n) { case 0: do { A[0]++; case 1: A[1]++; } while (n--); } }
// ---
void f(int n, int A[n]) { int *p = (int[]){1, 2}; }
// ---
static float sum(int n, const float A[n]) { return A[0]; }
// ---
static void kernel(int n, float A[n]) {}
// ---
#include <stdio.h>
void f(int A[1]) { A[0] = 1; }
int main(int argc, char **argv) { return 0; }
// ---
