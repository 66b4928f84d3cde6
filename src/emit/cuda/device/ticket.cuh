// Tiles are handed out in order, so a block only ever waits for blocks that have started.
__device__ inline long long ticket(unsigned long long *counter) {
    __shared__ long long taken;
    __syncthreads();
    if (threadIdx.x == 0) taken = (long long)atomicAdd(counter, 1ULL);
    __syncthreads();
    return taken;
}
