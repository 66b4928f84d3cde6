// Whether a subscript is in range. If it is not, the launch's fault word gets the source line.
template <typename T> __device__ inline bool inside(T subscript, T extent, unsigned *fault, int line) {
    if (subscript >= 0 && subscript < extent) return true;
    *(volatile unsigned *)fault = (unsigned)line;
    return false;
}
