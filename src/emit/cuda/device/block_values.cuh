// Moves the values of a recurrence past a block of 1024 threads. `before` gets them as they are before this warp.
template <int N, typename T> __device__ inline void block_values(T *before, T *values, const T *warp_total) {
    typedef Map<N, T> M;
    __shared__ T totals[32][N * (N + 1)];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    __syncthreads();
    if (lane == 0) M::load(warp_total).store(totals[warp]);
    __syncthreads();
    const M through = M::load(totals[lane]).through_lane(), earlier = through.of_lane(warp - 1);
    (warp ? earlier : M::identity()).apply(before, values);
    through.of_lane(31).apply(values, values);
}
