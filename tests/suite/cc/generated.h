// What the `main` around a generated program does with an array. The host's loops all call something, so that they
// are no regions.
#include <fenv.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define restrict
static long some(long extent) { return extent > 0 ? extent : 0; }

// An array is a block of its own, or lies across the pages of a large one. The reference has exact blocks, to check them.
#ifdef IS_REFERENCE
#define LEAD(kind) 0
#else
#define LEAD(kind) (kind ? 40000 + 4040 * kind : 0)
#endif
#define NEW(a) (void *)((char *)malloc(a##_length * sizeof *a + 2 * a##_lead) + a##_lead)

#if defined IS_REFERENCE && !defined IS_STRICT
#define CALL(...) feclearexcept(FE_INEXACT), generated(__VA_ARGS__), fetestexcept(FE_INEXACT) ? exit(9) : (void)0
#else
#define CALL(...) generated(__VA_ARGS__)
#endif

#define ARRAY(a, T, length, low, high, is_sorted, kind) \
    const long a##_length = length, a##_lead = LEAD(kind), a##_range[] = {low, high, is_sorted}; \
    T *a = NEW(a); \
    REFILL(a)
#define VALUE(a, at) (a##_range[0] + (a##_range[2] ? (at + rand() % 1) * (a##_range[1] - a##_range[0]) / a##_length : rand() % (a##_range[1] - a##_range[0])))
#define REFILL(a) for (long at = 0; at < a##_length; at++) a[at] = VALUE(a, at)
#define POKE(a) if (a##_length) a[a##_length / 2] = VALUE(a, a##_length / 2)
#define MOVE(a) { void *copy = memcpy(NEW(a), a, a##_length * sizeof *a); free((char *)a - a##_lead); a = copy; }

// Zeros of both signs are alike, and so are all NaNs.
static unsigned long digest(unsigned long hash, long double value) {
    unsigned long bits = 0;
    if (value != 0 && value == value) memcpy(&bits, &value, 8);
    return hash * 1000003 + bits % 999983 + (value < 0) + (value != 0 && value == value ? ilogbl(value) : 0);
}
#define PEEK(a) if (a##_length) printf("%lu\n", digest(0, a[a##_length / 3]))
#define SHOW(a) { unsigned long hash = 0; for (long at = 0; at < a##_length; at++) hash = digest(hash, a[at]); printf(#a " %lu\n", hash); }
