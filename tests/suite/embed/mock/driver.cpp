// A stand-in for libcuda that runs kernels in the emulator, so that the code that calls the driver runs with no GPU.
//
// It is built against NVIDIA's header, which checks its signatures and gives the constants and layouts. It stops at
// a call with no context or the wrong one, and at exit if scratch memory was not freed. All work is done at once.

#include "emulated.h"

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#define REQUIRE(condition) ((condition) ? (void)0 : stop(std::string(__func__) + " needs " #condition))
#define IN_CONTEXT(...) { REQUIRE(current); __VA_ARGS__; return CUDA_SUCCESS; }
#define ANYWHERE(...) { __VA_ARGS__; return CUDA_SUCCESS; }

struct CUctx_st {};
struct CUmod_st { CUcontext context; };
struct CUfunc_st { CUcontext context; Emulated::Found kernel; };
struct CUstream_st { CUcontext context; };
struct CUevent_st {};
struct CUmemPoolHandle_st { cuuint64_t release_threshold; };

static CUctx_st primary;
static thread_local CUcontext current;
static thread_local std::vector<CUcontext> pushed;
static std::mutex scratch_lock;
static struct Scratch : std::vector<CUdeviceptr> {
    ~Scratch() { REQUIRE(empty()); }
} scratch;

static void use(CUstream stream) { REQUIRE(reinterpret_cast<uintptr_t>(stream) <= 2 || stream->context == current); }

static int attribute(CUdevice_attribute which) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 4;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
    default: stop("an unexpected attribute: " + std::to_string(which));
    }
}

extern "C" {

// NVRTC asks for this when it finds a driver.
CUresult cuGetExportTable(const void **, const CUuuid *) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuInit(unsigned) ANYWHERE()
CUresult cuDriverGetVersion(int *version) ANYWHERE(*version = 13000)
CUresult cuGetErrorString(CUresult, const char **text) ANYWHERE(*text = "out of memory")
CUresult cuDeviceGetCount(int *count) ANYWHERE(*count = 1)
CUresult cuDeviceGet(CUdevice *device, int ordinal) ANYWHERE(REQUIRE(ordinal == 0); *device = 0)
CUresult cuDeviceGetName(char *name, int length, CUdevice) ANYWHERE(snprintf(name, length, "mock GPU"))
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) ANYWHERE(*value = attribute(which))

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) ANYWHERE(*context = &primary)
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice) ANYWHERE()
CUresult cuCtxCreate_v3(CUcontext *context, void *, int, unsigned, CUdevice) ANYWHERE(current = *context = new CUctx_st)
CUresult cuCtxDestroy_v2(CUcontext) ANYWHERE()
CUresult cuCtxGetCurrent(CUcontext *context) ANYWHERE(*context = current)
CUresult cuCtxSetCurrent(CUcontext context) ANYWHERE(current = context)
CUresult cuCtxPushCurrent_v2(CUcontext context) ANYWHERE(pushed.push_back(current); current = context)
CUresult cuCtxPopCurrent_v2(CUcontext *old) IN_CONTEXT(*old = current; current = pushed.back(); pushed.pop_back())
CUresult cuCtxSynchronize() IN_CONTEXT()

CUresult cuStreamCreate(CUstream *stream, unsigned) IN_CONTEXT(*stream = new CUstream_st{current})
CUresult cuStreamDestroy_v2(CUstream stream) IN_CONTEXT(delete stream)
CUresult cuStreamSynchronize(CUstream stream) IN_CONTEXT(use(stream))
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) IN_CONTEXT(use(stream))
CUresult cuEventCreate(CUevent *event, unsigned) IN_CONTEXT(*event = new CUevent_st)
CUresult cuEventDestroy_v2(CUevent event) IN_CONTEXT(delete event)
CUresult cuEventRecord(CUevent, CUstream stream) IN_CONTEXT(use(stream))

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
    IN_CONTEXT(use(stream); memset((void *)to, value, bytes))
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
    IN_CONTEXT(use(stream); memcpy((void *)to, from, bytes))
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
    IN_CONTEXT(use(stream); memcpy(to, (void *)from, bytes))
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream)
    ANYWHERE(*address = (CUdeviceptr)Emulated::get().allocate_array(bytes))
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address)
    ANYWHERE(REQUIRE(which == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && address); *static_cast<int *>(value) = 0)

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    CUmemPoolProps expected;
    memset(&expected, 0, sizeof expected);
    expected.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    expected.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    IN_CONTEXT(REQUIRE(!memcmp(properties, &expected, sizeof expected)); *pool = new CUmemPoolHandle_st{})
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void *value)
    ANYWHERE(REQUIRE(which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD); pool->release_threshold = *(cuuint64_t *)value)
CUresult cuMemPoolTrimTo(CUmemoryPool, size_t) ANYWHERE()

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream) {
    REQUIRE(bytes > 0 && pool->release_threshold == UINT64_MAX);
    if (getenv("MOCK_IS_FULL")) return CUDA_ERROR_OUT_OF_MEMORY;
    const std::lock_guard<std::mutex> lock(scratch_lock);
    IN_CONTEXT(use(stream); scratch.push_back(*address = (CUdeviceptr)Emulated::get().allocate_scratch(bytes)))
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) {
    const std::lock_guard<std::mutex> lock(scratch_lock);
    scratch.erase(std::remove(scratch.begin(), scratch.end(), address), scratch.end());
    ANYWHERE(Emulated::get().release((void *)address))
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const bool is_cubin = !memcmp(image, "\177ELF", 4), is_fat = !memcmp(image, "\x50\xed\x55\xba", 4);
    IN_CONTEXT(REQUIRE((is_cubin || is_fat) && (uintptr_t)image % 8 == 0); *module = new CUmod_st{current})
}

CUresult cuModuleUnload(CUmodule module) IN_CONTEXT(REQUIRE(module->context == current); delete module)
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
    IN_CONTEXT(*function = new CUfunc_st{module->context, Emulated::get().find(name)})

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared_bytes, CUstream stream, void **arguments, void **extra) {
    REQUIRE(function->context == current && !shared_bytes && !extra);
    IN_CONTEXT(use(stream); Emulated::get().launch(function->kernel, {gx, gy, gz}, {bx, by, bz}, arguments))
}

// With LOOPC_NVRTC naming this library, a test that builds many programs does not wait for the real NVRTC.

int nvrtcVersion(int *major, int *minor) { return *major = 12, *minor = 99, 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int *architectures) { return *architectures = 90, 0; }
int nvrtcCreateProgram(void **, const char *, const char *, int, const char **, const char **) { return 0; }
int nvrtcCompileProgram(void *, int, const char **) { return 0; }
int nvrtcGetCUBINSize(void *, size_t *bytes) { return *bytes = 4, 0; }
int nvrtcGetCUBIN(void *, char *cubin) { return memcpy(cubin, "\177ELF", 4), 0; }
int nvrtcDestroyProgram(void **) { return 0; }
}
