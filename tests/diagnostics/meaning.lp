static float weight(float x) { return x; }
void f(int count, float values[count], flaot scale, unit8_t *bytes) {
    for (int i = 0; i < cuont; i++)
        valeus[i] = wieght(values[i]) + sqrft(2) + INT_MAXX + j + j;
    retrun count;
}
// ---
void f(float A[n], int n) {}
// ---
float external(float);
void f(float A[1]) { A[0] = external(LATER); A[0] = LATER; }
const int LATER = 1;
// ---
void f(int n, float x, const float in[n], float A[n][n]) {
    const int k = 1;
    in[0] = 1;
    k++;
    (n, x) = 2;
    A[0] = 1;
    x = A[0];
    A[0][0][0] = 1;
    A[x][0] = n[0];
    x = x % 2 + (x ^ 2) + (x << 1) + ~x;
    x = n(1) + sqrt + pow(2);
    x = (void)0;
    int n;
    break;
    return x;
}
// ---
static int first(int m, const int A[][m]) { return A[0][0]; }
static void clear(int *p) { p[1] = 0; }
static float silent(int x) { x++; }
void f(int n, int m, int A[n][m], float B[n][m], const int C[n]) {
    first(n, A);
    first(m, B);
    first(m, A[0]);
    first(m, n);
    clear(&m);
    clear(C);
    silent(1);
}
// ---
void f(int n, const int sizes[n], int A[sizes[0]], int B[-1], int C[n++]) {
    int a[2] = {1, 2, 3}, b[n] = {0}, c[], none[] = {}, d[2] = {[2] = 1}, e = {1, 2}, g[2] = 0;
    char s[2] = "abc";
    static const int t[] = {n}, u = n, v[n];
    void w;
    enum { HUGE = 1L << 40, FREE = n };
    _Static_assert(sizeof(long) == 4, "");
}
// ---
void f(int n, float x) {
    switch (x) { case 1: case 2 - 1: default: default: ; }
    switch (n) { case n: ; }
    switch (n) { int t[n]; case 0: continue; }
}
// ---
void f(int n) {}
void f(int n) {}
static int unused(int x) { return y; }
