// Prefetches a row's first or last element, if its sector of 32 bytes reaches past the row.
template <typename T> __device__ inline void prefetch_row_end(const T *element, bool is_last) {
    if (((unsigned long long)element + (is_last ? sizeof(T) : 0)) % 32) prefetch(element);
}
