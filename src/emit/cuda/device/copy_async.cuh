// Starts to copy 4, 8 or 16 aligned bytes to shared memory, past the registers where the device can.
template <int N, typename T> __device__ inline void copy_async(T *shared, const T *memory) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    const unsigned to = (unsigned)__cvta_generic_to_shared(shared);
    if (N * sizeof(T) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(memory) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     : : "r"(to), "l"(memory), "n"(N * sizeof(T)) : "memory");
#else
    __align__(16) T elements[N];
    load_vector<N>(elements, memory);
    store_vector<N>(shared, elements);
#endif
}

// Waits for this thread's own copies.
__device__ inline void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}
