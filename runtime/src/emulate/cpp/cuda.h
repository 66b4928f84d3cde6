// The part of CUDA that generated files use, for the host's C++ compiler.

#define LOOPC_EMULATE 1

// C's <math.h> builds several times faster than the C++ library's, and has no overloads to hide a conversion.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#include <stdlib.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS

using lp_emulate::blockDim;
using lp_emulate::blockIdx;
using lp_emulate::gridDim;
using lp_emulate::threadIdx;

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// Follows the declaration of a shared variable, which has become a static one.
#define LP_EMULATE_SHARE(variable)                         \
    {                                                      \
        static long long lp_emulate_owner;                 \
        if (lp_emulate_owner != lp_emulate::block_serial)  \
            lp_emulate::share(&variable, sizeof variable); \
        lp_emulate_owner = lp_emulate::block_serial;       \
    }

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

namespace lp_emulate {

template <typename To, typename From> To bit_cast(From from) {
    To to = 0;
    memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}

template <typename T> T shuffle(unsigned mask, T value, int source) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a shuffle moves 4 or 8 bytes");
    return bit_cast<T>(meet_warp(WarpOperation::SHUFFLE, mask, bit_cast<unsigned long long>(value), source));
}

template <typename T> constexpr bool is_pointer = false;
template <typename T> constexpr bool is_pointer<T *> = true;
template <typename T> constexpr bool is_pointer<T *__restrict__> = true;

template <auto FUNCTION, typename Signature = decltype(FUNCTION)> struct Described;

template <auto FUNCTION, typename Result, typename... Parameters>
struct Described<FUNCTION, Result (*)(Parameters...)> {
    long long result = 0;

    Described(Parameters... arguments) {
        if constexpr (__is_same(Result, void))
            FUNCTION(arguments...);
        else
            result = (long long)FUNCTION(arguments...);
    }

    // Braces evaluate their elements in order.
    static long long call(void **arguments) { return Described{*static_cast<Parameters *>(*arguments++)...}.result; }

    static Function as(const char *name, unsigned max_threads) {
        static const Parameter parameters[] = {{sizeof(Parameters), is_pointer<Parameters>}..., {}};
        return {name, (const void *)FUNCTION, max_threads, call, parameters, sizeof...(Parameters)};
    }
};

}  // namespace lp_emulate

inline void lp_emulate_check_alignment(const void *pointer, size_t bytes) {
    if ((size_t)pointer % bytes) lp_emulate::fail("misaligned access of %zu bytes", bytes);
}

// Threads.

#define __syncthreads() lp_emulate::barrier(__LINE__)

inline void __threadfence() {}
inline void __nanosleep(unsigned) { lp_emulate::yield(); }
inline void __syncwarp(unsigned mask = ~0u) { lp_emulate::meet_warp(lp_emulate::WarpOperation::SYNC, mask, 0, 0); }

inline unsigned __ballot_sync(unsigned mask, int flag) {
    return (unsigned)lp_emulate::meet_warp(lp_emulate::WarpOperation::BALLOT, mask, flag != 0, 0);
}

template <typename T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return lp_emulate::shuffle(mask, value, (lp_emulate::lane() & -width) | (source & (width - 1)));
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int distance, int width = 32) {
    const int lane = lp_emulate::lane(), source = lane ^ (distance & 31);
    return lp_emulate::shuffle(mask, value, source / width > lane / width ? lane : source);
}

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    const int lane = lp_emulate::lane();
    return lp_emulate::shuffle(mask, value, (unsigned)(lane % width) < distance ? lane : lane - (int)distance);
}

// All memory is alike here, so the answer varies, to try the code for both kinds.
inline bool __isShared(const void *address) { return (unsigned long long)address & 8; }

// Atomics, with the overloads that CUDA has and no others. Fibers are never preempted.

#define LP_EMULATE_ATOMIC(name, T, result)           \
    inline T name(T *cell, T value) {                \
        lp_emulate_check_alignment(cell, sizeof(T)); \
        const T old = *cell;                         \
        *cell = result;                              \
        return old;                                  \
    }
#define LP_EMULATE_ORDERED(T)                        \
    inline T min(T a, T b) { return b < a ? b : a; } \
    inline T max(T a, T b) { return b > a ? b : a; } \
    LP_EMULATE_ATOMIC(atomicMin, T, min(old, value)) \
    LP_EMULATE_ATOMIC(atomicMax, T, max(old, value)) \
    LP_EMULATE_ATOMIC(atomicAnd, T, old & value)     \
    LP_EMULATE_ATOMIC(atomicOr, T, old | value)      \
    LP_EMULATE_ATOMIC(atomicXor, T, old ^ value)
#define LP_EMULATE_WORD(T)                                                \
    LP_EMULATE_ATOMIC(atomicAdd, T, (T)((unsigned long long)old + value)) \
    LP_EMULATE_ATOMIC(atomicExch, T, value)                               \
    LP_EMULATE_COMPARE(T)
#define LP_EMULATE_COMPARE(T)                          \
    inline T atomicCAS(T *cell, T expected, T value) { \
        lp_emulate_check_alignment(cell, sizeof(T));   \
        const T old = *cell;                           \
        if (old == expected) *cell = value;            \
        return old;                                    \
    }

inline float lp_emulate_flush(float x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }

LP_EMULATE_ORDERED(int)
LP_EMULATE_ORDERED(unsigned)
LP_EMULATE_ORDERED(long long)
LP_EMULATE_ORDERED(unsigned long long)
LP_EMULATE_WORD(int)
LP_EMULATE_WORD(unsigned)
LP_EMULATE_WORD(unsigned long long)
LP_EMULATE_COMPARE(unsigned short)
LP_EMULATE_ATOMIC(atomicExch, float, value)
LP_EMULATE_ATOMIC(atomicAdd, float, lp_emulate_flush(lp_emulate_flush(old) + lp_emulate_flush(value)))
LP_EMULATE_ATOMIC(atomicAdd, double, old + value)

// Arithmetic.

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned)((unsigned long long)a * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((unsigned __int128)a * b >> 64);
}

inline int __float_as_int(float x) { return lp_emulate::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return lp_emulate::bit_cast<unsigned>(x); }
inline long long __double_as_longlong(double x) { return lp_emulate::bit_cast<long long>(x); }
inline float __int_as_float(int x) { return lp_emulate::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return lp_emulate::bit_cast<float>(x); }
inline double __longlong_as_double(long long x) { return lp_emulate::bit_cast<double>(x); }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }

// Newer C libraries declare these names themselves.
inline float lp_emulate_rsqrtf(float x) { return 1 / sqrtf(x); }
inline double lp_emulate_rsqrt(double x) { return 1 / sqrt(x); }
#define rsqrtf(x) lp_emulate_rsqrtf(x)
#define rsqrt(x) lp_emulate_rsqrt(x)

// The runtime API, for one device that finishes all work before a call returns.

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation = 2, cudaErrorNotSupported = 801 };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxThreadsPerMultiProcessor, cudaDevAttrMemoryPoolsSupported };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };
enum cudaMemAllocationType { cudaMemAllocationTypePinned };
enum cudaMemLocationType { cudaMemLocationTypeDevice };

typedef struct CUstream_st *cudaStream_t;
#define cudaStreamPerThread ((cudaStream_t)2)
typedef struct CUmemPoolHandle_st *cudaMemPool_t;

struct cudaMemPoolProps {
    cudaMemAllocationType allocType;
    struct {
        cudaMemLocationType type;
        int id;
    } location;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

inline const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "operation not supported";
}

inline cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long *id) { return *id = 1, cudaSuccess; }
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *) { return cudaSuccess; }
inline cudaError_t cudaGetSymbolAddress(void **address, unsigned &symbol) { return *address = &symbol, cudaSuccess; }
inline cudaError_t cudaFree(void *memory) { return lp_emulate::release(memory), cudaSuccess; }
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *) { return cudaSuccess; }

inline bool lp_emulate_has_pools() { return !getenv("LOOPC_EMULATE_NO_POOLS"); }

inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
    return *status = cudaStreamCaptureStatusNone, cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    const int values[] = {lp_emulate::multiprocessors, 2048, lp_emulate_has_pools()};
    return *value = values[attribute], cudaSuccess;
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *) {
    return *pool = (cudaMemPool_t)1, lp_emulate_has_pools() ? cudaSuccess : cudaErrorNotSupported;
}

inline cudaError_t cudaMalloc(void **memory, size_t bytes) {
    return (*memory = lp_emulate::allocate_scratch(bytes)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

inline cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t, cudaStream_t) {
    return lp_emulate_has_pools() ? cudaMalloc(memory, bytes) : cudaErrorNotSupported;
}

inline cudaError_t cudaFreeAsync(void *memory, cudaStream_t) {
    return lp_emulate_has_pools() ? cudaFree(memory) : cudaErrorNotSupported;
}

inline cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t) {
    return memset(memory, value, bytes), cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
    return memcpy(to, from, bytes), cudaSuccess;
}

template <typename... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...), Parameters... values) {
    void *arguments[] = {&values..., nullptr};
    lp_emulate::launch((const void *)kernel, config->gridDim, config->blockDim, arguments);
    return cudaSuccess;
}
