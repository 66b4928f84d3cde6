// A thread group is a whole block, or a power of two of adjacent lanes of one warp.
__device__ inline unsigned group_mask(int lanes) {
    const unsigned lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
    return lanes >= 32 ? ~0u : ((1u << lanes) - 1) << (lane & ~(lanes - 1u));
}

__device__ inline void group_barrier(int lanes) {
    if (lanes > 32)
        __syncthreads();
    else if (lanes > 1)
        __syncwarp(group_mask(lanes));
}

// The value of the lane whose number is this one's xor `distance`, which is below 32.
template <typename T> __device__ inline T group_shuffle(T value, int distance, int lanes) {
    const unsigned long long bits = to_bits(value);
    const unsigned mask = group_mask(lanes);
    unsigned long long other = __shfl_xor_sync(mask, (unsigned)bits, distance);
    if (sizeof(T) == 8) other |= (unsigned long long)__shfl_xor_sync(mask, (unsigned)(bits >> 32), distance) << 32;
    return from_bits<T>(other);
}

// Gives lane n of every warp the value of warp n, counted round the block's warps.
template <typename T> __device__ inline T deal_warps(T value, int lanes) {
    __shared__ T of_warp[32];
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    __syncthreads();
    if (thread % 32 == 0) of_warp[thread / 32] = value;
    __syncthreads();
    return of_warp[thread & (lanes / 32 - 1)];
}
