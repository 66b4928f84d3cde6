struct node { float value; struct node *next; };
void f(struct node *head) { for (struct node *p = head; p; p = p->next) p->value = 0; }
// ---
union bits { float number; int raw; };
struct flags { unsigned on : 1; };
void f(int n, union bits u[n], struct flags g[n]) {
    u[0].raw = 1;
    g[0].on = 1;
    g[0].no = 1;
}
// ---
struct layer { int n; float *weights; };
void f(int count, struct layer layers[count]) { for (int l = 0; l < count; l++) layers[l].weights[0] = 0; }
// ---
struct __attribute__((packed)) header { char kind; int size; };
void f(int n, struct header h[n]) { h[1].size = 0; }
// ---
struct buffer { float *next; };
void f(struct buffer *b) { *b->next++ = 0; }
// ---
void f(int n, float **rows) { float *t = rows[1]; rows[1] = rows[2]; rows[2] = t; }
// ---
void f(int n, int steps, float out[n]) {
    float *old = calloc(n, sizeof *old);
    for (int t = 0; t < steps; t++) {
        float *new = malloc(n * sizeof *new);
        for (int i = 0; i < n; i++) new[i] = old[n - 1 - i] + 1;
        free(old);
        old = new;
    }
    out[0] = old[0];
}
// ---
void f(int n, const int order[n], float A[n]) {
    float **rows = malloc(n * sizeof *rows);
    for (int i = 0; i < n; i++) rows[i] = A + order[i];
}
// ---
void f(int n, double A[n]) {
    A[0] = omp_get_wtime();
    double x, *p = &x;
    A[1] = p[n];
    A[2] = ((int *)A)[0];
}
// ---
void f(int n, int A[n]) { for (int i = 0; i < n; i++) if (A[i] < 0) exit(1); }
// ---
struct pair { float *a, *b; };
static struct pair halves(int n, float *A) { return (struct pair){A, A + n}; }
void f(int n, float *A, float *B) { A[0] = halves(n, A).b - B + B[0]; }
// ---
static int odd(int n);
static int even(int n) { return n == 0 || odd(n - 1); }
static int odd(int n) { return n != 0 && even(n - 1); }
void f(int A[1]) { A[0] = even(A[0]); }
// ---
void f(int n) { again: if (n--) goto again; }
// ---
void f(int n, float A[n]) {
    float *t = realloc(A, n * sizeof(float));
    scanf("%d", &n);
    A[0] = rand();
    A[1] = max(A[0], 1);
    A[2] = sqrtl(2);
    __asm__ volatile("nop");
}
// ---
void f(float *A, float (*op)(float), float B[][]) { A[0] = op(A[0]); }
// ---
void f(long double x, double A[1]) {
    A[0] = 1.0L;
    A[0] = x;
}
// ---
void f(__int128 wide, int A[1]) { A[0] = wide; }
// ---
typedef float four __attribute__((vector_size(16)));
__global__ void f(float *A) {}
// ---
void f(int n, ...) {}
// ---
void f(int n, int A[n]) { switch (n) { case 0: do { A[0]++; case 1: A[1]++; } while (n--); } }
// ---
static float sum(int n, const float A[n]) { return A[0]; }
// ---
static void kernel(int n, float A[n]) {}
// ---
#include <stdio.h>
void f(int A[1]) { A[0] = 1; }
int main(int argc, char **argv) { return atoi(argv[1]); }
// ---
#include <string.h>
void f(long A[2][4]) { A[0][0] = strlen(A + 1); }
// ---
#include <string.h>
void f(long A[4]) { A[0] = strlen(A); }
// ---
