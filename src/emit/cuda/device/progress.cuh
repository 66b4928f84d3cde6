// Returns once the flag is at least `wanted`. After a barrier, the block then sees all that was written before that.
__device__ inline void await_progress(long long *flag, long long wanted) {
#ifdef LOOPC_EMULATE
    while (*flag < wanted) __nanosleep(0);
#else
    long long seen;
    do asm volatile("ld.acquire.gpu.s64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory");
    while (seen < wanted);
#endif
}

// Comes after a barrier, so that it vouches for what the whole block has written.
__device__ inline void announce_progress(long long *flag, long long progress) {
#ifdef LOOPC_EMULATE
    // Each block falls behind as far as it can, so that one that does not wait for it overtakes it.
    *flag = progress;
    lp_emulate::run_blocks_together();
    for (int naps = 0; naps < 3; naps++) __nanosleep(0);
#else
    asm volatile("st.release.gpu.s64 [%0], %1;" ::"l"(flag), "l"(progress) : "memory");
#endif
}
