// One function for each way to pass data that is more than a number or an array.
#include <assert.h>
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shapes.h"

int calls;
float gain = 2;
int offsets[4];

// Pointers that walk, a pointer to the end, and a returned value.
long walk(const int *begin, const int *end, int *out) {
    long sum = 0;
    while (begin < end) {
        sum += *begin;
        *out++ = 2 * *begin++;
    }
    return sum;
}

// An array of structs with padding, a struct by value, and a returned struct.
struct summary move(int n, struct particle *p, Affine a) {
    struct summary all = {0};
    for (struct particle *q = p; q < p + n; q++) {
        q->x += a.scale * q->v + a.shift;
        q->hits++;
        q->phase *= I;
        all.count += q->x > 2;
        all.total += q->energy;
    }
    return all;
}

// A struct of sizes and pointers, two of them swapped and one optional, with a field that is written.
void relax(Field *f, int steps) {
    const int n = f->size[0] * f->size[1];
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            f->next[i] = f->now[n - 1 - i] + (f->bias ? f->bias[i] : 1);
        float *old = f->now;
        f->now = f->next;
        f->next = old;
    }
    f->sweeps += steps;
}

// Tables of rows.
void flip(int n, int m, float **from, float **to) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++)
            to[i][j] += from[i - 1][m - 1 - j];
}

// Variables at file scope, an optional argument, an assertion and output.
void amplify(int n, const float *x, float *y, float *copy) {
    assert(n % 2 == 0);
    printf("%s", "");
    for (int i = 0; i < n; i++) {
        y[i] = gain * x[i] + offsets[i % 4];
        if (copy != NULL) copy[i] = x[i];
    }
    calls++;
}

// Sizes in memory, scratch memory and a K&R definition. `from` may be `to`.
void mirror(dims, from, to)
const int *dims;
const double complex *from;
double complex *to;
{
    double complex (*turned)[dims[0]] = malloc(sizeof(double complex[dims[1]][dims[0]]));
    for (int i = 0; i < dims[0]; i++)
        for (int j = 0; j < dims[1]; j++)
            turned[j][i] = conj(from[i * dims[1] + j]);
    memcpy(to, turned, dims[0] * dims[1] * sizeof *to);
    free(turned);
}

// `x` may be `y`.
void halve(int n, const _Float16 *x, _Float16 *y) {
    for (int i = 0; i < n; i++)
        y[i] = x[i] / 2 + 1;
}

// `x` may not be `y`.
void shift(int n, const float *x, float *y) {
    for (int i = 1; i < n; i++)
        y[i] = x[i - 1];
}
