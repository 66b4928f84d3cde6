// Calls three generated files. Without an argument it makes only calls that need no GPU.

#include "dot.h"
#include "fill4.h"
#include "histogram.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)))

template <typename T> static T *filled(size_t length, T value) {
    T *array;
    EXPECT(cudaMallocManaged(&array, length * sizeof(T)) == cudaSuccess);
    std::fill(array, array + length, value);
    return array;
}

static void refuse() {
    float *const nowhere = reinterpret_cast<float *>(4096);
    EXPECT(fill4_launch(0, 2, 2, 2, 2, 2, 2, nowhere, nullptr) == LOOPC_SUCCESS);
    EXPECT(fill4_launch(2, 2, 2, 4, 3, 3, 3, nowhere, nullptr) == LOOPC_GUARD);
    EXPECT(std::strstr(fill4_error(), "d <= z"));
    std::thread([] { EXPECT(!*fill4_error()); }).join();
    EXPECT(dot_launch(100, nowhere, nowhere, nowhere + 99, nullptr) == LOOPC_OVERLAP);
}

// Each thread has its own stream, values and fault, which must not reach another's scratch memory or fault word.
static void run(int thread) {
    const int n = 1 << 20;
    cudaStream_t stream = cudaStreamPerThread;
    if (thread % 2) EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    float *const x = filled(n + 1, 1.0f), *const y = filled(n, float(thread)), *const sums = filled(50, -1.0f);
    for (int round = 0; round < 50; round++) EXPECT(dot_launch(n, x + round % 2, y, sums + round, stream) == 0);

    float *const box = filled(2 * 3 * 4 * 5, 0.0f);
    EXPECT(fill4_launch(2, 2, 3, 4, 3, 4, 5, box, stream) == 0);

    int *const keys = filled(n, 3), *const counts = filled(8, -1);
    const bool is_wrong = thread < 2;
    if (is_wrong) keys[5] = 8;
    EXPECT(histogram_launch(n, 8, keys, counts, stream) == 0);
    EXPECT(histogram_fault(stream) == (is_wrong ? 10 : 0));
    EXPECT(histogram_fault(stream) == 0);

    EXPECT(std::count(sums, sums + 50, float(n * thread)) == 50);
    EXPECT(std::count(box, box + 2 * 3 * 4 * 5, 1.0f) == 2 * 2 * 3 * 4);
    EXPECT(counts[3] == n - is_wrong && counts[0] == 0);
}

int main(int count, char **) {
    refuse();
    std::vector<std::thread> threads;
    for (int thread = 0; thread < (count > 1 ? 4 : 0); thread++) threads.emplace_back(run, thread);
    for (std::thread &thread : threads) thread.join();
}
