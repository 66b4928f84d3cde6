// How many blocks a multiprocessor is asked to hold. One of sm_75 has room for 1024 threads only.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
template <int THREADS, int BLOCKS> constexpr int resident = 1024 / THREADS;
#else
template <int THREADS, int BLOCKS> constexpr int resident = BLOCKS;
#endif
