// A stand-in for the CUDA runtime and for the built .cu files, so that the C++ examples run unchanged with no GPU.

#include "runtime.h"

#define ENTRY(name, parameters, ...)                                                           \
    extern "C" int name##_launch parameters { return (int)call(#name "_launch", __VA_ARGS__); } \
    extern "C" const char *name##_error() { return (const char *)call(#name "_error"); }

typedef long long Index;

ENTRY(fill4, (int a, int b, int c, int d, int x, int y, int z, float *A, cudaStream_t stream), a, b, c, d, x, y, z, A, stream)
ENTRY(allpairs, (int n, float *pos, float *mass, float *acc, cudaStream_t stream), n, pos, mass, acc, stream)
ENTRY(allpairs_slice, (int n, float *pos, float *mass, float *acc, Index begin, Index end, cudaStream_t stream),
      n, pos, mass, acc, begin, end, stream)
ENTRY(search5, (int n, int target, int capacity, int *list, int *count, cudaStream_t stream),
      n, target, capacity, list, count, stream)
ENTRY(search5_slice, (int n, int target, int capacity, int *list, int *count, Index begin, Index end, cudaStream_t stream),
      n, target, capacity, list, count, begin, end, stream)

#define FAULT(name) \
    extern "C" int name##_fault(cudaStream_t stream) { return (int)call(#name "_fault", stream); }

ENTRY(fill, (int rows, int columns, int pitch, float value, float *A, cudaStream_t stream),
      rows, columns, pitch, value, A, stream)
ENTRY(fill_slice, (int rows, int columns, int pitch, float value, float *A, Index begin, Index end, cudaStream_t stream),
      rows, columns, pitch, value, A, begin, end, stream)
ENTRY(count, (int n, int bins, int *keys, unsigned *counts, cudaStream_t stream), n, bins, keys, counts, stream)
FAULT(count)
ENTRY(match, (Index n, bool negate, char *weights, double *x, Index *out, double *total, cudaStream_t stream),
      n, negate, weights, x, out, total, stream)
ENTRY(shift, (int n, int by, int parts, short *from, short *to, cudaStream_t stream), n, by, parts, from, to, stream)
