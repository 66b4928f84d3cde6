template <typename T> __device__ inline T load_fresh(const T *cell) { return *(const volatile T *)cell; }
