// Calls a generated launcher, and checks what it wrote.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "fill4.h"

[[noreturn]] static void fail(const char *cause) {
    std::fprintf(stderr, "error: %s\n", cause);
    std::exit(1);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

int main() {
    const int a = 30, b = 4, c = 5, d = 6, x = 7, y = 6, z = 9;
    std::vector<float> result(a * x * y * z);
    const size_t bytes = result.size() * sizeof(float);
    float *A;
    check(cudaMalloc(&A, bytes));
    check(cudaMemset(A, 0, bytes));
    const cudaStream_t stream = nullptr;

    // Rows of z + 1 elements would overlap, so the launcher refuses them and writes nothing.
    if (fill4_launch(a, b, c, z + 1, x, y, z, A, stream) != LOOPC_GUARD) fail("overlapping rows were accepted");
    std::printf("refused: %s\n", fill4_error());

    if (fill4_launch(a, b, c, d, x, y, z, A, stream) != LOOPC_SUCCESS) fail(fill4_error());

    check(cudaMemcpy(result.data(), A, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(A));
    for (int at = 0; at < a * x * y * z; at++) {
        const bool is_filled = at / (y * z) % x < b && at / z % y < c && at % z < d;
        if (result[at] != (is_filled ? 1 : 0)) fail("an element is wrong");
    }
    std::printf("all %zu elements are right\n", result.size());
}
