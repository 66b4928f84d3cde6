// How many earlier lanes have their flag set.
__device__ inline int warp_count(bool flag, int *total) {
    const unsigned flags = __ballot_sync(~0u, flag);
    *total = __popc(flags);
    return __popc(flags & ((1u << threadIdx.x % 32) - 1));
}
