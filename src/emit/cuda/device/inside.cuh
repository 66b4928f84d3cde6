// Whether a subscript is in range. If it is not, the thread's note of a fault gets the source line.
template <typename T> __device__ inline bool inside(T subscript, T extent, unsigned *fault, int line) {
    const bool is_inside = subscript >= 0 && subscript < extent;
    if (!is_inside) *fault = (unsigned)line;
    return is_inside;
}
