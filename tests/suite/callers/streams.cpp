// Calls launchers on a GPU in the scene that the argument names. Each scene needs a process that has launched nothing.
// It is built with --default-stream per-thread.

#include "compact.h"
#include "dot.h"
#include "histogram.h"
#include "jacobi_residual.h"
#include "pointers.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <thread>
#include <vector>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (std::fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, dot_error()), std::exit(1)))
#define CUDA(call) EXPECT((call) == cudaSuccess)

const int N = 1 << 20, FAULTY_LINE = 10;

template <typename T> struct Array {
    T *data;
    const size_t length;

    Array(size_t count, T value) : length(count) {
        CUDA(cudaMalloc(&data, length * sizeof(T)));
        fill(value);
    }
    void fill(T value) { write(std::vector<T>(length, value)); }
    void write(const std::vector<T> &values) {
        CUDA(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
        CUDA(cudaDeviceSynchronize());
    }
    std::vector<T> read() const {
        std::vector<T> values(length);
        CUDA(cudaDeviceSynchronize());
        CUDA(cudaMemcpy(values.data(), data, length * sizeof(T), cudaMemcpyDefault));
        return values;
    }
    size_t count(T value) const {
        const std::vector<T> values = read();
        return std::count(values.begin(), values.end(), value);
    }
};

static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

template <typename Work> static cudaGraphExec_t capture(cudaStream_t stream, Work work) {
    cudaGraph_t graph;
    cudaGraphExec_t built;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&built, graph, 0));
    return built;
}

// A histogram of one key into eight bins.
static void count_key(const Array<int> &key, Array<int> &counts, cudaStream_t stream) {
    EXPECT(histogram_launch(1, 8, key.data, counts.data, stream) == 0);
}

static void graphs() {
    Array<float> x(N, 0), y(N, 2), sum(1, -1), kept(N, -1);
    Array<int> keys(N, 0), counts(8, -1), length(1, -1);
    const cudaStream_t other = new_stream();
    // The first capture holds each launcher's first call.
    for (const cudaStream_t stream : {new_stream(cudaStreamDefault), new_stream(), cudaStreamPerThread}) {
        const cudaGraphExec_t graph = capture(stream, [&] {
            EXPECT(histogram_launch(N, 8, keys.data, counts.data, stream) == 0);
            EXPECT(dot_launch(N, x.data, y.data, sum.data, stream) == 0);
            EXPECT(compact_launch(N, 1.5f, x.data, kept.data, length.data, stream) == 0);
        });
        for (int value = 1; value < 4; value++) {
            x.fill(value), keys.fill(value);
            CUDA(cudaGraphLaunch(graph, stream));
            EXPECT(histogram_fault(stream) == 0);
            EXPECT(sum.read()[0] == 2 * value * N && counts.read()[value] == N && counts.count(0) == 7);
            EXPECT(length.read()[0] == (value > 1 ? N : 0) && (value == 1 || kept.count(value) == N));
        }
        keys.write({8});
        for (const cudaStream_t replayer : {stream, other}) {
            CUDA(cudaGraphLaunch(graph, replayer));
            EXPECT(histogram_fault(replayer) == FAULTY_LINE);
            EXPECT(histogram_fault(replayer) == 0);
        }
    }
}

static void waiting_in_a_capture() {
    Array<double> u(100, 1), next(100, 0), residual(1, 0);
    Array<int> sweeps(1, 0);
    const cudaStream_t stream = new_stream();
    capture(stream, [&] {
        const int status = jacobi_residual_launch(10, 10, 0.1, 5, u.data, next.data, sweeps.data, residual.data, stream);
        EXPECT(status == LOOPC_CUDA_FAILED && std::strstr(jacobi_residual_error(), "cannot be captured"));
        EXPECT(histogram_fault(stream) == -1);
    });
}

static void beside_a_capture() {
    Array<float> x(N, 1), sum(1, 0);
    Array<int> bad(1, 8), counts(8, 0);
    const cudaStream_t stream = new_stream();
    capture(new_stream(), [&] {
        std::thread([&] {
            EXPECT(dot_launch(N, x.data, x.data, sum.data, stream) == 0);
            count_key(bad, counts, stream);
            EXPECT(histogram_fault(stream) == FAULTY_LINE);
        }).join();
    });
    EXPECT(sum.read()[0] == N);
}

static void reused_handles() {
    Array<int> good(1, 0), bad(1, 8), counts(8, 0);
    std::set<cudaStream_t> handles;
    for (int round = 0; round < 200; round++) {
        const cudaStream_t stream = new_stream();
        handles.insert(stream);
        count_key(round % 2 ? good : bad, counts, stream);
        // A stream with a fault is never asked for it.
        EXPECT(round % 2 ? histogram_fault(stream) == 0 : cudaStreamSynchronize(stream) == cudaSuccess);
        CUDA(cudaStreamDestroy(stream));
    }
    EXPECT(handles.size() < 200);
}

static void default_streams() {
    Array<int> good(1, 0), bad(1, 8), counts(8, 0), other_counts(8, 0);
    for (const cudaStream_t stream : {cudaStream_t(), cudaStreamPerThread}) {
        count_key(bad, counts, stream);
        CUDA(cudaDeviceSynchronize());
        std::thread([&] { count_key(bad, other_counts, stream); }).join();
        CUDA(cudaDeviceSynchronize());
        std::thread([&] { count_key(good, other_counts, stream), EXPECT(histogram_fault(stream) == 0); }).join();
        EXPECT(histogram_fault(cudaStreamLegacy) == 0);
        EXPECT(histogram_fault(stream) == FAULTY_LINE);
    }
}

static void reset() {
    for (int round = 0; round < 3; round++) {
        // These lie where the launcher's memory lay before the reset.
        std::vector<Array<int>> own;
        for (int at = 0; at < (round ? 64 : 0); at++) own.emplace_back(128, 77);
        EXPECT(histogram_fault(cudaStreamLegacy) == 0);
        Array<int> bad(1, 8), counts(8, 0);
        Array<float> x(N, 1), sum(1, 0);
        count_key(bad, counts, cudaStreamLegacy);
        EXPECT(histogram_fault(cudaStreamLegacy) == FAULTY_LINE);
        EXPECT(dot_launch(N, x.data, x.data, sum.data, cudaStreamLegacy) == 0 && sum.read()[0] == N);
        for (const Array<int> &array : own) EXPECT(array.count(77) == 128);
        count_key(bad, counts, cudaStreamLegacy);
        CUDA(cudaDeviceSynchronize());
        CUDA(cudaDeviceReset());
    }
}

static void no_pools() {
    setenv("NO_POOLS", "1", 1);
    Array<float> x(N, 1), sum(1, 0);
    Array<int> bad(1, 8), counts(8, 0);
    const cudaStream_t stream = new_stream();
    EXPECT(dot_launch(N, x.data, x.data, sum.data, stream) == 0 && sum.read()[0] == N);
    count_key(bad, counts, stream);
    EXPECT(histogram_fault(stream) == FAULTY_LINE);
    capture(stream, [&] { EXPECT(dot_launch(N, x.data, x.data, sum.data, stream) == LOOPC_CUDA_FAILED); });
    EXPECT(std::strstr(dot_error(), "no memory pools"));
}

static void bare_pointers() {
    std::vector<int> keys(N);
    std::vector<long> totals(300), picked(N);
    for (int i = 0; i < N; i++) keys[i] = i * 7 % 300, totals[keys[i]] += i % 100;
    for (int i = 0; i < N; i++) picked[i] = totals[keys[i]];
    std::vector<char> weights(N);
    for (int i = 0; i < N; i++) weights[i] = char(i % 100);
    Array<int> on_keys(N, 0);
    Array<char> on_weights(N, 0);
    Array<long> on_totals(300, 0), on_picked(N, 0);
    on_keys.write(keys), on_weights.write(weights);
    const auto launch = [&](long *to) {
        return pointers_launch(N, on_keys.data, on_weights.data, on_totals.data, to, nullptr);
    };
    EXPECT(launch(on_picked.data) == 0 && pointers_fault(nullptr) == 0);
    EXPECT(on_totals.read() == totals && on_picked.read() == picked);
    EXPECT(launch(on_totals.data) == LOOPC_OVERLAP);
}

int main(int, char **arguments) {
#define SCENE(name) if (arguments[1] == std::string(#name)) return name(), cudaGetLastError();
    SCENE(graphs) SCENE(waiting_in_a_capture) SCENE(beside_a_capture) SCENE(reused_handles)
    SCENE(default_streams) SCENE(reset) SCENE(no_pools) SCENE(bare_pointers)
    return 2;
}
