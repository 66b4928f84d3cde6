// Blocks that wait for one another. Only those that have started take part, so none waits for a block that the GPU has
// no room for. The words start as zeros, and each has a cache line of its own.
enum GridWord { ARRIVALS = 0, MEMBERS = 32, BARRIERS = 64 };

// The block's rank among those that take part, or -1 if it came too late.
__device__ inline int join_grid(unsigned *words) {
    const unsigned CLOSED = 1u << 31;
    __shared__ int rank;
    if (gridDim.x == 1) return 0;
    if (threadIdx.x == 0) {
#ifdef LOOPC_EMULATE
        lp_emulate::run_blocks_together();
#endif
        volatile unsigned *fresh = words;
        const unsigned earlier = atomicAdd(words + ARRIVALS, 1u);
        if (earlier == 0) {
            // Each look takes about half a microsecond.
            for (int looks = 0; looks < 400 && fresh[ARRIVALS] < gridDim.x; looks++) __nanosleep(20);
            fresh[MEMBERS] = atomicOr(words + ARRIVALS, CLOSED);
        }
        rank = earlier & CLOSED ? -1 : (int)earlier;
    }
    __syncthreads();
    return rank;
}

__device__ inline int grid_members(unsigned *words) {
    __shared__ int members;
    if (gridDim.x == 1) return 1;
    if (threadIdx.x == 0)
        while (!(members = (int)((volatile unsigned *)words)[MEMBERS])) __nanosleep(20);
    __syncthreads();
    return members;
}

// What any member wrote before it, all can read after it. `count` is 1 for the first barrier, and may wrap.
__device__ inline void grid_barrier(unsigned *words, int members, unsigned count) {
    __syncthreads();
    if (members == 1) return;
    if (threadIdx.x == 0) {
        unsigned *const arrivals = words + BARRIERS;
#ifdef LOOPC_EMULATE
        for (++*arrivals; (int)(*arrivals - count * members) < 0;) __nanosleep(0);
#else
        unsigned seen;
        asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
        do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
        while ((int)(seen - count * members) < 0);
#endif
    }
    __syncthreads();
}
