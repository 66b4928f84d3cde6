template <typename T> __device__ inline T shuffle_from(T value, int lane) {
    const unsigned long long bits = to_bits(value);
    unsigned long long other = __shfl_sync(~0u, (unsigned)bits, lane);
    if (sizeof(T) == 8) other |= (unsigned long long)__shfl_sync(~0u, (unsigned)(bits >> 32), lane) << 32;
    return from_bits<T>(other);
}

// The combination of the earlier lanes' values.
template <typename Op, typename T> __device__ inline T warp_prefix(T value, T identity, T *total) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const T earlier = shuffle_from(value, (lane - distance) & 31);
        if (lane >= distance) value = Op::of(earlier, value);
    }
    const T rotated = shuffle_from(value, (lane - 1) & 31);
    *total = shuffle_from(value, 31);
    return lane ? rotated : identity;
}
