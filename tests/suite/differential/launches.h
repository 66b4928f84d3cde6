// Comes before the generated files of a batch, and tells the runner which kernels they launch.

#include <atomic>
#include <cuda_runtime.h>

extern "C" void lp_note_launch(const void *kernel);
#define cudaLaunchKernelEx(config, kernel, ...) \
    (lp_note_launch((const void *)kernel), cudaLaunchKernelEx(config, kernel, __VA_ARGS__))

// An argument of whatever type the launcher takes.
struct lp_any {
    void *value;
    template <typename T> operator T() const { return *(T *)value; }
};
