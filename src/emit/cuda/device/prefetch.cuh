// Starts to bring an element's cache line into L2.
template <typename T> __device__ inline void prefetch([[maybe_unused]] const T *element) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(element));
#endif
}
