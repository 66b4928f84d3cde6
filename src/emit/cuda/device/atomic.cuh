template <int BYTES> struct Word { typedef unsigned Type; };
template <> struct Word<8> { typedef unsigned long long Type; };

// Any operation on any type, by swapping the word that holds the cell.
template <typename Op, typename T, typename V> __device__ inline void atomic_swap_loop(T *cell, V value) {
    typedef typename Word<sizeof(T)>::Type Bits;
    const unsigned offset = (unsigned)((unsigned long long)cell % sizeof(Bits));
    Bits *word = (Bits *)((char *)cell - offset);
    const Bits mask = ~(Bits)0 >> 8 * (sizeof(Bits) - sizeof(T)) << 8 * offset;
    for (Bits seen = *(volatile Bits *)word, expected;;) {
        const T combined = (T)Op::of((V)from_bits<T>(seen >> 8 * offset), value);
        const Bits next = (seen & ~mask) | (Bits)to_bits(combined) << 8 * offset;
        if (next == seen) return;
        expected = seen;
        seen = atomicCAS(word, expected, next);
        if (seen == expected) return;
    }
}

template <typename Op, typename T> __device__ inline void atomic_with(Op, T *cell, T value) {
    atomic_swap_loop<Op>(cell, value);
}
// The hardware's addition flushes denormals, which only a tiny term can notice.
__device__ inline void atomic_with(Add, float *cell, float value) {
    if (fabsf(value) < 1e-30f)
        atomic_swap_loop<Add>(cell, value);
    else
        atomicAdd(cell, value);
}
__device__ inline void atomic_with(Add, double *cell, double value) { atomicAdd(cell, value); }
// Shared memory adds only 32 bits at a time without a loop, so the carry follows on its own.
__device__ inline void add_wide(unsigned long long *cell, unsigned long long value) {
    if (!__isShared(cell)) return (void)atomicAdd(cell, value);
    unsigned *const halves = (unsigned *)cell;
    const unsigned low = (unsigned)value, high = (unsigned)(value >> 32) + (atomicAdd(halves, low) > ~low);
    if (high) atomicAdd(halves + 1, high);
}
#define LP_ATOMIC(Op, T, Native, function) \
    __device__ inline void atomic_with(Op, T *cell, T value) { function((Native *)cell, (Native)value); }
#define LP_ATOMICS(T, Unsigned, add)          \
    LP_ATOMIC(Add, T, Unsigned, add)          \
    LP_ATOMIC(Min, T, T, atomicMin)           \
    LP_ATOMIC(Max, T, T, atomicMax)           \
    LP_ATOMIC(BitAnd, T, Unsigned, atomicAnd) \
    LP_ATOMIC(BitOr, T, Unsigned, atomicOr)   \
    LP_ATOMIC(BitXor, T, Unsigned, atomicXor)
LP_ATOMICS(int, unsigned, atomicAdd)
LP_ATOMICS(unsigned, unsigned, atomicAdd)
LP_ATOMICS(long long, unsigned long long, add_wide)
LP_ATOMICS(unsigned long long, unsigned long long, add_wide)
#undef LP_ATOMICS
#undef LP_ATOMIC

template <typename Op, typename T> __device__ inline void atomic(T *cell, T value) { atomic_with(Op(), cell, value); }
