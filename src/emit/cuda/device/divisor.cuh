// A positive divisor, with the constants that turn a division by it into a multiplication.
template <typename T> struct Divisor;

template <> struct Divisor<int> {
    int value;
    unsigned multiplier;
    int shift;
#ifndef __CUDACC_RTC__
    explicit Divisor(int divisor) : value(divisor), shift(0) {
        while ((1LL << shift) < divisor) shift++;
        multiplier = (unsigned)((((1ULL << shift) - divisor) << 32) / divisor + 1);
    }
#endif
    __device__ operator int() const { return value; }
    __device__ int divide(int n) const { return (int)((__umulhi((unsigned)n, multiplier) + (unsigned)n) >> shift); }
};

template <> struct Divisor<long long> {
    long long value;
    unsigned long long multiplier;
    int shift;
#ifndef __CUDACC_RTC__
    explicit Divisor(long long divisor) : value(divisor), multiplier(0), shift(0) {
        const unsigned long long by = (unsigned long long)divisor;
        while ((1ULL << shift) < by) shift++;
        unsigned long long rest = (1ULL << shift) - by;
        for (int bit = 0; bit < 64; bit++) {
            rest *= 2;
            multiplier = 2 * multiplier + (rest >= by);
            if (rest >= by) rest -= by;
        }
        multiplier++;
    }
#endif
    __device__ operator long long() const { return value; }
    __device__ long long divide(long long n) const {
        return (long long)((__umul64hi((unsigned long long)n, multiplier) + (unsigned long long)n) >> shift);
    }
};

template <typename T> __device__ inline T operator/(T n, const Divisor<T> &by) { return by.divide(n); }
template <typename T> __device__ inline T operator%(T n, const Divisor<T> &by) { return n - by.divide(n) * by.value; }
