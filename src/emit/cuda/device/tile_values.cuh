// Moves the values of a recurrence past all earlier tiles and this block's earlier warps, in a block of 256 threads.
//
// Tiles form groups of 256, as in `tile_prefix`. A slot holds a tile's map, or the values at the end of a group.
template <int N, typename T>
__device__ inline void tile_values(T *values, const T *warp_total, unsigned long long *slots, long long tile,
                                   long long tiles) {
    typedef Map<N, T> M;
    const int SIZE = N * (N + 1), thread = threadIdx.x, warp = thread / 32, place = (int)(tile % 256);
    __shared__ T own_warps[8][SIZE], earlier_tiles[8][SIZE], group_start[N];
    if (thread % 32 == 0) M::load(warp_total).store(own_warps[warp]);
    __syncthreads();
    T entries[SIZE];
    if (thread == 0) {
        M own = M::load(own_warps[0]);
        for (int other = 1; other < 8; other++) own = M::load(own_warps[other]).after(own);
        own.store(entries);
        for (int entry = 0; entry < SIZE; entry++) publish(slots, tile * SIZE + entry, entries[entry]);
    }
    __syncwarp();

    M::identity().store(entries);
    if (thread < place)
        for (int entry = 0; entry < SIZE; entry++)
            entries[entry] = wait_for<T>(slots, (tile - place + thread) * SIZE + entry);
    if (thread == 255)
        for (int row = 0; row < N; row++)
            group_start[row] = tile < 256 ? values[row] : wait_for<T>(slots, (tiles + tile / 256 - 1) * SIZE + row);
    if (warp * 32 < place) {
        const M part = M::load(entries).through_lane();
        if (thread % 32 == 31) part.store(earlier_tiles[warp]);
    }
    __syncthreads();
    for (int row = 0; row < N; row++) values[row] = group_start[row];
    for (int other = 0; other * 32 < place; other++) M::load(earlier_tiles[other]).apply(values, values);
    for (int other = 0; other < warp; other++) M::load(own_warps[other]).apply(values, values);
    if (thread == 255 && place == 255) {
        M::load(warp_total).apply(entries, values);
        for (int row = 0; row < N; row++) publish(slots, (tiles + tile / 256) * SIZE + row, entries[row]);
    }
    __syncthreads();
}
