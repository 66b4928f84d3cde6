// The little of the CUDA runtime that callers use, and a way into the emulated launchers.

#include "emulated.h"

typedef struct CUstream_st *cudaStream_t;

extern "C" {
int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
int cudaSetDevice(int device) { return device; }
int cudaMalloc(void **memory, size_t bytes) { return *memory = Emulated::get().allocate_array(bytes), 0; }
int cudaFree(void *memory) { return Emulated::get().release(memory), 0; }
int cudaMemset(void *memory, int value, size_t bytes) { return memset(memory, value, bytes), 0; }
int cudaMemcpy(void *to, const void *from, size_t bytes, int) { return memcpy(to, from, bytes), 0; }
const char *cudaGetErrorString(int) { return "an error"; }
}

template <typename... Arguments> static long long call(const char *name, Arguments... values) {
    void *arguments[] = {&values..., nullptr};
    return Emulated::get().call(Emulated::get().find(name), arguments);
}
