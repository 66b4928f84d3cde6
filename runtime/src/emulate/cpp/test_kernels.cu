// The kernels of ../tests.rs.

extern "C" __global__ void count(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x]++; }

extern "C" __global__ void __launch_bounds__(100, 2) reverse(int *out) {
    __shared__ __align__(16) int unused[2][2], values[100];
    values[threadIdx.x] = threadIdx.x + blockIdx.x;
    __syncthreads();
    out[blockIdx.x * 100 + threadIdx.x] = values[99 - threadIdx.x];
}

extern "C" __global__ void group_sum(int *out) {
    double sum = threadIdx.x;
    for (int distance = 1; distance < 8; distance *= 2) sum += __shfl_xor_sync(0xFFu << (threadIdx.x & 24), sum, distance);
    out[threadIdx.x] = (int)sum;
}

extern "C" __global__ void prefix(int *out) {
    int sum = threadIdx.x;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const int earlier = __shfl_up_sync(~0u, sum, distance);
        if (threadIdx.x % 32 >= distance) sum += earlier;
    }
    out[threadIdx.x] = sum;
}

extern "C" __global__ void ballot_after_returns(int *out) {
    if (threadIdx.x < 8) *out = __ballot_sync(~0u, threadIdx.x % 2 == 0);
}

extern "C" __global__ void relay(int *out) {
    while (*(volatile int *)out != threadIdx.x) __nanosleep(1);
    atomicAdd(out, 1);
}

extern "C" __global__ void race(int *out) { out[threadIdx.x + 1] = out[threadIdx.x] + 1; }

extern "C" __global__ void read_fresh_shared(int *out) {
    __shared__ int value;
    out[blockIdx.x] = value;
    value = 1;
}

extern "C" __global__ void write_before(int *out) { out[-1] = 0; }

extern "C" __global__ void leave_shared(int *out) {
    __shared__ int values[8];
    *out = values[threadIdx.x];
}

extern "C" __global__ void return_before_barrier(int *) {
    if (threadIdx.x != 40) __syncthreads();
}

extern "C" __global__ void split_barrier(int *) {
    if (threadIdx.x < 32) __syncthreads();
    if (threadIdx.x >= 32) __syncthreads();
}

extern "C" __global__ void wait_for_each_other(int *) {
    if (threadIdx.x) __syncwarp();
    __syncthreads();
}

extern "C" __global__ void spin(int *out) {
    while (!*(volatile int *)out) __nanosleep(1);
}

extern "C" __global__ void misalign(int *out) { lp_emulate_check_alignment(out + 1, 16); }

extern "C" __global__ void divide(int *out) { out[0] /= out[1]; }
