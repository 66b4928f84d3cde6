// A team is a whole block, or a power of two of adjacent lanes of one warp.
__device__ inline unsigned team_mask(int lanes) {
    const unsigned lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
    return lanes >= 32 ? ~0u : ((1u << lanes) - 1) << (lane & ~(lanes - 1u));
}

__device__ inline void team_barrier(int lanes) {
    if (lanes > 32)
        __syncthreads();
    else if (lanes > 1)
        __syncwarp(team_mask(lanes));
}

__device__ inline unsigned team_shuffle_word(unsigned word, int distance, int lanes) {
    if (distance < 32) return __shfl_xor_sync(team_mask(lanes), word, distance);
    __shared__ unsigned words[1024];
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    __syncthreads();
    words[thread] = word;
    __syncthreads();
    return words[thread ^ distance];
}

// The value of the lane whose number is this one's xor `distance`.
template <typename T> __device__ inline T team_shuffle(T value, int distance, int lanes) {
    const unsigned long long bits = to_bits(value);
    unsigned long long other = team_shuffle_word((unsigned)bits, distance, lanes);
    if (sizeof(T) == 8) other |= (unsigned long long)team_shuffle_word((unsigned)(bits >> 32), distance, lanes) << 32;
    return from_bits<T>(other);
}
