// A slot is a word per 32 bits of its value, each with a mark, so it needs no fence. Slots start as zeros.
template <typename T> __device__ inline void publish(unsigned long long *slots, long long slot, T value) {
    const int words = sizeof(T) == 8 ? 2 : 1;
    for (int word = 0; word < words; word++)
        ((volatile unsigned long long *)slots)[slot * words + word] =
            1ULL << 32 | (unsigned)(to_bits(value) >> 32 * word);
}

template <typename T> __device__ inline T wait_for(unsigned long long *slots, long long slot) {
    const int words = sizeof(T) == 8 ? 2 : 1;
    unsigned long long bits = 0, seen;
    for (int word = 0; word < words; word++) {
        while (!(seen = ((volatile unsigned long long *)slots)[slot * words + word])) __nanosleep(40);
        bits |= (seen & 0xFFFFFFFF) << 32 * word;
    }
    return from_bits<T>(bits);
}

// Combines `start`, all earlier tiles and this block's earlier warps, for a block of 256 threads.
//
// Tiles form groups of 256. Each thread fetches the total of one earlier tile of the group, and the last one fetches
// what all earlier groups came to. The grouping is fixed, so floats give the same bits on every run.
template <typename Op, typename T>
__device__ inline T tile_prefix(T warp_total, T identity, T start, unsigned long long *slots, long long tile,
                                long long tiles, bool may_skip) {
    __shared__ T own_warps[8], earlier_tiles[8];
    const int thread = threadIdx.x, warp = thread / 32, place = (int)(tile % 256);
    if (thread % 32 == 0) own_warps[warp] = warp_total;
    __syncthreads();
    T own = identity, earlier_warps = identity;
    for (int other = 0; other < 8; other++) {
        if (other == warp) earlier_warps = own;
        own = Op::of(own, own_warps[other]);
    }
    if (thread == 0) publish(slots, tile, own);
    if (may_skip && own == identity && place != 255 && tile != tiles - 1) return identity;

    T part = identity;
    if (thread < place) part = wait_for<T>(slots, tile - place + thread);
    if (thread == 255) part = tile < 256 ? start : wait_for<T>(slots, tiles + tile / 256 - 1);
    for (int distance = 1; distance < 32; distance *= 2)
        part = Op::of(part, shuffle_from(part, thread % 32 ^ distance));
    if (thread % 32 == 0) earlier_tiles[warp] = part;
    __syncthreads();
    T before = identity;
    for (int other = 0; other < 8; other++) before = Op::of(before, earlier_tiles[other]);
    if (thread == 0 && place == 255) publish(slots, tiles + tile / 256, Op::of(before, own));
    return Op::of(before, earlier_warps);
}
