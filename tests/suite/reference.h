// Makes, fills and saves the arrays of a test program that gcc builds. The program follows this file.

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))

// NumPy's letter for a type.
#define LP_KIND(T) _Generic((T)0, bool: 'b', float: 'f', double: 'f', default: (T)-1 < 0 ? 'i' : 'u')

typedef struct {
    const char *name;
    char kind;
    int size, rank;
    long long shape[16];
    size_t length;
    char *data;
} lp_array;

static uint64_t lp_random(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static int lp_compare(const void *a, const void *b) {
    const long double x = *(const long double *)a, y = *(const long double *)b;
    return (x > y) - (x < y);
}

// Fills it from a half-open range, or from the usual one if that is empty.
static void lp_make(lp_array *array, long double low, long double high, bool is_sorted, bool is_whole) {
    if (low == high) low = array->kind == 'f' ? -1 : 0, high = array->kind == 'f' ? 1 : array->kind == 'b' ? 2 : 100;
    array->length = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] < 0) array->shape[axis] = 0;
        array->length *= array->shape[axis];
    }
    long double *values = calloc(array->length + 1, sizeof *values);
    for (size_t at = 0; at < array->length; at++)
        values[at] = low + (array->kind == 'f' && !is_whole ? (high - low) * (lp_random() >> 11) / 0x1p53 : lp_random() % (uint64_t)(high - low));
    if (is_sorted) qsort(values, array->length, sizeof *values, lp_compare);
    array->data = calloc(array->length + 1, array->size);
    for (size_t at = 0; at < array->length; at++) {
        const float single = values[at];
        const double wide = values[at];
        const uint64_t bits = values[at] < 0 ? (uint64_t)(int64_t)values[at] : (uint64_t)values[at];
        const void *element = array->kind != 'f' ? (void *)&bits : array->size == 4 ? (void *)&single : (void *)&wide;
        memcpy(array->data + at * array->size, element, array->size);
    }
    free(values);
}

static void lp_save(const lp_array *array, const char *folder) {
    char path[256], header[512];
    int length = sprintf(header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", array->size == 1 ? '|' : '<',
                         array->kind, array->size);
    for (int axis = 0; axis < array->rank; axis++) length += sprintf(header + length, "%s%lld", axis ? ", " : "", array->shape[axis]);
    length += sprintf(header + length, "%s), }", array->rank == 1 ? "," : "");
    while ((10 + length + 1) % 64) header[length++] = ' ';
    header[length++] = '\n';
    sprintf(path, "%s/%s.npy", folder, array->name);
    FILE *file = fopen(path, "wb");
    fprintf(file, "\x93NUMPY%c%c%c%c%.*s", 1, 0, length % 256, length / 256, length, header);
    fwrite(array->data, array->size, array->length, file);
    if (fclose(file)) abort();
}
