// Runs huge.lp on more than 2^32 iterations and elements, and compares every element with a walk on the CPU.

#include "huge.h"

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)))

template <typename T> static T *allocate(size_t length) {
    T *array;
    EXPECT(cudaMalloc(&array, length * sizeof(T)) == cudaSuccess);
    return array;
}

template <typename T> static void fetch(std::vector<T> &to, const T *from) {
    EXPECT(cudaMemcpy(to.data(), from, to.size() * sizeof(T), cudaMemcpyDeviceToHost) == cudaSuccess);
}

int main() {
    const int a = 70001, b = 257, c = 241, pitch = 243;
    const long long n = 1LL * a * b * pitch;
    static_assert(1LL * a * b * c > 1LL << 32, "");
    unsigned char *const array = allocate<unsigned char>(n), *const kept = allocate<unsigned char>(n);
    long long *const results = allocate<long long>(4);
    EXPECT(ramp_launch(n, array, nullptr) == 0);
    EXPECT(flattened_launch(a, b, c, pitch, array, nullptr) == 0);
    EXPECT(summary_launch(n, array, results, nullptr) == 0);
    EXPECT(keep_launch(n, array, kept, results + 2, nullptr) == 0 && keep_fault(nullptr) == 0);
    EXPECT(triangles_launch(a, results + 3, nullptr) == 0);

    std::vector<unsigned char> all(n), listed(n);
    std::vector<long long> found(4);
    fetch(all, array), fetch(listed, kept), fetch(found, results);
    long long at = 0, sum = 0, last_zero = -1, count = 0;
    for (int i = 0, ramp = 0; i < a; i++)
        for (int j = 0; j < b; j++)
            for (int k = 0; k < pitch; k++, at++, ramp = ramp == 250 ? 0 : ramp + 1) {
                const unsigned char value = ramp + (k < c ? i + 3 * j + 5 * k : 0);
                EXPECT(all[at] == value);
                EXPECT(value == 7 || listed[count++] == value);
                sum += value;
                if (value == 0) last_zero = at;
            }
    EXPECT(found[0] == sum && found[1] == last_zero && found[2] == count && count > 1LL << 32);
    EXPECT(found[3] == 1LL * a * (a - 1) / 2);
}
