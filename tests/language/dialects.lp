// K&R definitions, GNU's extensions, forward jumps and `static` variables.
// case: n=7
#include <stdio.h>
#include <time.h>

#define MAX(a, b) ({ __typeof__(a) a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
#define KIND(x) _Generic((x), float: 1, double: 2, const int *: 3, default: 4)

static twice(x) { return 2 * x; }

static double scaled(values, at, by)
register double *values, by;
int at;
{
    register i = at;
    static double half = 0.5;
    static int last;
    last = i;
    return values[last] * by * half;
}

static find(n, A, wanted) int A[]; {
    int i;
    for (i = 0; i < n; i++)
        if (A[i] > wanted) goto found;
    i = -1;
    goto done;
    int unused = 3;
found:
    i += 100;
done:
    return i;
}

void dialects(int n, int A[n], double x[n], int out[n][6]) {
    static const int RANGES[10] = {[0 ... 3] = 1, [2] = 5, [8 ... 9] = -1};
    clock_t start = clock();
    for (int i = 0; i < n; i++) {
        out[i][0] = MAX(A[i], twice(i * 9)) + (A[i] % 3 ?: 17);
        x[i] = scaled(x, i, 3.0);
        switch (A[i]) {
        case 0 ... 30: out[i][1] = 1; break;
        case 31 ... 70: if (i & 1) goto next;
        default: out[i][1] = RANGES[i];
        }
        out[i][2] = find(n, A, A[i]);
        out[i][3] = KIND(x[i]) + 10 * KIND(RANGES) + 100 * KIND(1.0f) + 1000 * KIND(i);
        out[i][4] = (int[]){3, 1, 4}[i % 3] + __builtin_expect(i > 2, 0) + __extension__ 0b11;
    next:;
    }
    fprintf(stderr, "%d %f s\n", out[0][5]++, (double)(clock() - start) / CLOCKS_PER_SEC);
}
