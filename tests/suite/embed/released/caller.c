/* A caller in C of: loopc kernels.lp --slices --header kernels.h */

#include "kernels.h"

#include <cuda_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static void *upload(const void *values, size_t bytes) {
    void *array;
    EXPECT(cudaMalloc(&array, bytes) == cudaSuccess);
    EXPECT(cudaMemcpy(array, values, bytes, cudaMemcpyHostToDevice) == cudaSuccess);
    return array;
}

static int holds(const void *array, const void *values, size_t bytes) {
    char found[64];
    return cudaMemcpy(found, array, bytes, cudaMemcpyDeviceToHost) == cudaSuccess && !memcmp(found, values, bytes);
}

#define UPLOAD(type, ...) ((type *)upload((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
#define HOLDS(array, type, ...) holds(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

int main(void) {
    int (*const launch)(long long, bool, const signed char *, const double *, long long *, double *, cudaStream_t) =
        match_launch;
    const enum loopc_error codes[] = {LOOPC_SUCCESS,   LOOPC_GUARD,         LOOPC_OVERLAP,     LOOPC_OUT_OF_BOUNDS,
                                      LOOPC_TOO_LARGE, LOOPC_OUT_OF_MEMORY, LOOPC_CUDA_FAILED, LOOPC_DIVISION_BY_ZERO};
    for (int number = 0; number < 8; number++) EXPECT((int)codes[number] == number && *loopc_error_string(number));

    float *A = UPLOAD(float, 0, 0, 0, 0, 0, 0);
    EXPECT(fill_launch(2, 2, 3, 1.5f, A, NULL) == 0 && HOLDS(A, float, 1.5f, 1.5f, 0, 1.5f, 1.5f, 0));
    EXPECT(fill_slice_launch(2, 1, 3, 7, A, 1, 2, NULL) == 0 && HOLDS(A, float, 1.5f, 1.5f, 0, 7, 1.5f, 0));
    EXPECT(fill_launch(2, 3, 2, 9, A, NULL) == LOOPC_GUARD && strstr(fill_error(), "columns <= pitch"));

    unsigned *counts = UPLOAD(unsigned, 0, 0, 0);
    EXPECT(count_launch(4, 3, UPLOAD(int, 2, 0, 3, 2), counts, NULL) == 0);
    EXPECT(count_fault(NULL) == 11 && count_fault(NULL) == 0 && HOLDS(counts, unsigned, 1, 0, 2));

    signed char *weights = UPLOAD(signed char, 3, -4);
    long long *out = UPLOAD(long long, 0, 0);
    double *x = UPLOAD(double, 1, 2, 3, 4), *total = UPLOAD(double, 1);
    EXPECT(launch(2, true, weights, x, out, total, NULL) == 0 && HOLDS(out, long long, -3, 4));
    EXPECT(match_launch(2, false, weights, x, out, total, NULL) == 0 && HOLDS(total, double, 29));
    EXPECT(match_launch(2, false, weights, x, out, x + 3, NULL) == LOOPC_OVERLAP);
    EXPECT(match_launch(1LL << 62, false, weights, x, out, total, NULL) == LOOPC_TOO_LARGE);

    short *from = UPLOAD(short, 1, 2, 3, 4), *to = UPLOAD(short, 0, 0, 0, 0);
    EXPECT(shift_launch(4, 2, 2, from, to, NULL) == 0 && HOLDS(to, short, 3, 4, 0, 0));
    EXPECT(shift_launch(4, 3, 2, from, to, NULL) == LOOPC_OUT_OF_BOUNDS && strstr(shift_error(), "from"));
    puts("all is as released");
    return 0;
}
