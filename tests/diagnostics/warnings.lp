#define N 1
#define N 2
#warning check N
#ifndef INFINITY
#define INFINITY 9999
#endif
void f(int n, int A[n]) {
    assert(n > 2);
    assert(A[1] > 2);
    printf("%d\n", n);
    A[0] = sizeof A;
    A[1] = 65536 * 65536;
    A[2] = n << 32;
    A[3] = n / 0;
}
