// Updates of a float with a double. Rounding the operand first would lose what is left where it cancels the cell.
__device__ inline void atomic_wide(Mul, float *cell, double value) { atomic_swap_loop<Mul>(cell, value); }
__device__ inline void atomic_wide(Add, float *cell, double value) {
    const float high = (float)value, low = (float)(value - high);
    if (!(fabs(value) < 1e38)) return atomic_swap_loop<Add>(cell, value);
    atomic_with(Add(), cell, high);
    if (low != 0) atomic_with(Add(), cell, low);
}
template <typename Op> __device__ inline void atomic(float *cell, double value) { atomic_wide(Op(), cell, value); }
