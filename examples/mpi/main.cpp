// Splits the outermost loops of `allpairs` and `search5` over MPI ranks, with one GPU for each rank.
// Rank 0 gathers the results, then runs the whole functions alone and compares.
//
//     mpirun -n 2 ./ranks [BODIES [N]]

#include <cuda_runtime.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "allpairs.h"
#include "search5.h"

static int rank, ranks;
static const cudaStream_t stream = nullptr;

static void require(bool holds, const char *failure) {
    if (holds) return;
    std::fprintf(stderr, "error on rank %d: %s\n", rank, failure);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

static void check(int status, const char *(*error)()) { require(status == LOOPC_SUCCESS, error()); }

template <typename T> struct DeviceArray {
    T *data;

    explicit DeviceArray(const std::vector<T> &values) {
        check(cudaMalloc(&data, values.size() * sizeof(T)));
        check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { cudaFree(data); }

    std::vector<T> download(size_t begin, size_t end) const {
        std::vector<T> values(end - begin);
        check(cudaMemcpy(values.data(), data + begin, values.size() * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

// The ranks of one machine take its GPUs in turn.
static void choose_gpu() {
    MPI_Comm machine;
    int rank_on_machine, gpus;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank_on_machine);
    MPI_Comm_free(&machine);
    check(cudaGetDeviceCount(&gpus));
    check(cudaSetDevice(rank_on_machine % gpus));
}

// On rank 0, the parts of all ranks in their order, which is the order of the loop.
template <typename T> static std::vector<T> gather(const std::vector<T> &part, MPI_Datatype type) {
    const int length = static_cast<int>(part.size());
    std::vector<int> lengths(ranks), starts(ranks + 1);
    MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int other = 0; other < ranks; other++) starts[other + 1] = starts[other] + lengths[other];
    std::vector<T> whole(starts[ranks]);
    MPI_Gatherv(part.data(), length, type, whole.data(), lengths.data(), starts.data(), type, 0, MPI_COMM_WORLD);
    return whole;
}

// Each rank holds all bodies, and computes the accelerations of its share.
static void run_allpairs(int n) {
    std::mt19937 same_on_every_rank(1);
    const auto random_array = [&](size_t length) {
        std::vector<float> values(length);
        for (float &value : values) value = static_cast<float>(same_on_every_rank() % 1024) / 1024;
        return values;
    };
    const DeviceArray<float> pos(random_array(3LL * n)), mass(random_array(n)), acc(std::vector<float>(3LL * n));

    const long long begin = 1LL * n * rank / ranks, end = 1LL * n * (rank + 1) / ranks;
    check(allpairs_slice_launch(n, pos.data, mass.data, acc.data, begin, end, stream), allpairs_slice_error);
    const std::vector<float> gathered = gather(acc.download(3 * begin, 3 * end), MPI_FLOAT);
    if (rank != 0) return;

    check(allpairs_launch(n, pos.data, mass.data, acc.data, stream), allpairs_error);
    const std::vector<float> alone = acc.download(0, 3LL * n);
    // A slice may group each sum in another way. The terms are about 1, and there are n of them.
    const auto is_close = [&](float a, float b) { return std::fabs(a - b) <= 1e-4 * n; };
    require(std::equal(gathered.begin(), gathered.end(), alone.begin(), alone.end(), is_close), "allpairs differs");
    std::printf("allpairs: %d bodies on %d ranks, as in one process\n", n, ranks);
}

// Each rank lists the solutions of its share from index 0.
static void run_search(int n) {
    const int target = 2001, capacity = 1 << 20;
    const DeviceArray<int> solutions(std::vector<int>(5 * capacity)), count(std::vector<int>(1));
    const auto download_solutions = [&] {
        const int found = count.download(0, 1)[0];
        require(found <= capacity, "there are too many solutions");
        return solutions.download(0, 5 * found);
    };

    const long long begin = (n + 1LL) * rank / ranks, end = (n + 1LL) * (rank + 1) / ranks;
    check(search5_slice_launch(n, target, capacity, solutions.data, count.data, begin, end, stream), search5_slice_error);
    const std::vector<int> gathered = gather(download_solutions(), MPI_INT);
    if (rank != 0) return;

    check(search5_launch(n, target, capacity, solutions.data, count.data, stream), search5_error);
    require(gathered == download_solutions(), "search5 differs");
    std::printf("search5: %zu solutions on %d ranks, as in one process\n", gathered.size() / 5, ranks);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int bodies = argc > 1 ? std::atoi(argv[1]) : 100000, n = argc > 2 ? std::atoi(argv[2]) : 100;
    require(argc <= 3 && bodies > 0 && n > 0, "usage: ranks [BODIES [N]], with positive numbers");
    choose_gpu();
    run_allpairs(bodies);
    run_search(n);
    MPI_Finalize();
}
