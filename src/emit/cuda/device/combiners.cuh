// Partial results of signed integers may overflow where the sequential ones do not, so they wrap.
struct Add {
    template <typename T> __device__ static T of(T a, T b) {
        return (T)((unsigned long long)a + (unsigned long long)b);
    }
    __device__ static float of(float a, float b) { return a + b; }
    __device__ static double of(double a, double b) { return a + b; }
};
struct Mul {
    template <typename T> __device__ static T of(T a, T b) {
        return (T)((unsigned long long)a * (unsigned long long)b);
    }
    __device__ static float of(float a, float b) { return a * b; }
    __device__ static double of(double a, double b) { return a * b; }
};
struct Min {
    template <typename T> __device__ static T of(T a, T b) { return b < a ? b : a; }
    __device__ static float of(float a, float b) { return fminf(a, b); }
    __device__ static double of(double a, double b) { return fmin(a, b); }
};
struct Max {
    template <typename T> __device__ static T of(T a, T b) { return b > a ? b : a; }
    __device__ static float of(float a, float b) { return fmaxf(a, b); }
    __device__ static double of(double a, double b) { return fmax(a, b); }
};
struct BitAnd {
    template <typename T> __device__ static T of(T a, T b) { return (T)(a & b); }
};
struct BitOr {
    template <typename T> __device__ static T of(T a, T b) { return (T)(a | b); }
};
struct BitXor {
    template <typename T> __device__ static T of(T a, T b) { return (T)(a ^ b); }
};
