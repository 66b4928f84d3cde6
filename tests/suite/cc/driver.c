// A stand-in for libcuda that has memory and runs no kernel. It is built against NVIDIA's header, which checks the
// signatures, and stops at a call with no context.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __thread int depth;
#define IN_CONTEXT(...) { if (depth < 1) abort(); __VA_ARGS__; return CUDA_SUCCESS; }

CUresult cuInit(unsigned flags) { return fputs("cuInit\n", stderr), getenv("MOCK_HAS_NO_GPU") ? CUDA_ERROR_NO_DEVICE : flags; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return *context = (CUcontext)8, device; }
CUresult cuCtxPushCurrent(CUcontext context) { return depth += context == (CUcontext)8, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) IN_CONTEXT(depth--; *context = (CUcontext)8)
CUresult cuCtxSynchronize(void) IN_CONTEXT()
CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) IN_CONTEXT(if (getenv("MOCK_IS_FULL")) return CUDA_ERROR_OUT_OF_MEMORY; *memory = (CUdeviceptr)malloc(bytes))
CUresult cuMemFree(CUdeviceptr memory) IN_CONTEXT(free((void *)memory))
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) IN_CONTEXT(fputs("upload\n", stderr); memcpy((void *)to, from, bytes))
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) IN_CONTEXT(memcpy(to, (void *)from, bytes))
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) IN_CONTEXT(memcpy((void *)to, (void *)from, bytes))
__attribute__((destructor)) static void check_contexts(void) { if (depth) abort(); }
