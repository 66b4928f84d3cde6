// A stand-in for libcuda that runs kernels in the emulator, so that the code that calls the driver runs with no GPU.
//
// It is built against NVIDIA's header, which checks its signatures and gives the constants and layouts. It stops at
// a call with no context or the wrong one, and at exit if scratch memory was not freed. All work is done at once,
// unless its stream is captured. It also stops at what would make the real driver end a capture.

#include "emulated.h"

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#define REQUIRE(condition) ((condition) ? (void)0 : stop(std::string(__func__) + " needs " #condition))
#define IN_CONTEXT(...) { REQUIRE(current); __VA_ARGS__; return CUDA_SUCCESS; }
#define ANYWHERE(...) { __VA_ARGS__; return CUDA_SUCCESS; }

struct CUctx_st {};
struct CUmod_st { CUcontext context; };
struct CUfunc_st { CUcontext context; Emulated::Found kernel; };
struct CUgraph_st { std::vector<std::function<void()>> steps; };
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st { CUcontext context; CUgraph capture = nullptr; };
struct CUevent_st { bool is_recorded = false; CUstream stream = nullptr; CUgraph capture = nullptr; };
struct CUmemPoolHandle_st { cuuint64_t release_threshold; };

static CUctx_st primary;
static thread_local CUcontext current;
static thread_local std::vector<CUcontext> pushed;
static std::mutex scratch_lock;
static struct Scratch : std::vector<CUdeviceptr> {
    ~Scratch() { REQUIRE(empty()); }
} scratch;

static void use(CUstream stream) { REQUIRE(reinterpret_cast<uintptr_t>(stream) <= 2 || stream->context == current); }
static CUgraph capture_of(CUstream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2 ? nullptr : stream->capture; }

static thread_local bool is_capturing;
static thread_local CUstreamCaptureMode capture_mode;
#define UNSAFE_IN_CAPTURE REQUIRE(!is_capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)

static void queue(CUstream stream, std::function<void()> step) {
    use(stream);
    if (capture_of(stream)) capture_of(stream)->steps.push_back(step);
    if (!capture_of(stream)) step();
}

static void list_copy(char direction, size_t bytes) {
    if (getenv("MOCK_LISTS_COPIES")) fprintf(stderr, " %c%zu", direction, bytes);
}

static bool has_pools() { return !getenv("LOOPC_EMULATE_NO_POOLS"); }

// The last stream that was made to wait, and the one that it waited for.
extern "C" { CUstream mock_last_wait[2]; }

static int attribute(CUdevice_attribute which) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 4;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return has_pools();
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
CUresult cuCtxGetDevice(CUdevice *device) IN_CONTEXT(*device = 0)
CUresult cuCtxSetCurrent(CUcontext context) ANYWHERE(current = context)
CUresult cuCtxPushCurrent_v2(CUcontext context) ANYWHERE(pushed.push_back(current); current = context)
CUresult cuCtxPopCurrent_v2(CUcontext *old) IN_CONTEXT(*old = current; current = pushed.back(); pushed.pop_back())
CUresult cuCtxSynchronize() IN_CONTEXT(REQUIRE(!is_capturing))

CUresult cuStreamCreate(CUstream *stream, unsigned) IN_CONTEXT(*stream = new CUstream_st{current})
CUresult cuStreamDestroy_v2(CUstream stream) IN_CONTEXT(delete stream)
CUresult cuStreamSynchronize(CUstream stream) IN_CONTEXT(use(stream); UNSAFE_IN_CAPTURE; REQUIRE(!capture_of(stream)))
CUresult cuEventCreate(CUevent *event, unsigned) IN_CONTEXT(*event = new CUevent_st)
CUresult cuEventDestroy_v2(CUevent event) IN_CONTEXT(delete event)
CUresult cuEventRecord(CUevent event, CUstream stream) IN_CONTEXT(use(stream); *event = {true, stream, capture_of(stream)})

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    REQUIRE(!event->is_recorded || event->capture == capture_of(stream));
    IN_CONTEXT(use(stream); mock_last_wait[0] = stream, mock_last_wait[1] = event->stream)
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) ANYWHERE(std::swap(*mode, capture_mode))
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode) ANYWHERE(stream->capture = new CUgraph_st; is_capturing = true)
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
    IN_CONTEXT(use(stream); *status = capture_of(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE)
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
    ANYWHERE(REQUIRE(capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL); *graph = stream->capture; stream->capture = nullptr; is_capturing = false)
CUresult cuGraphInstantiateWithFlags(CUgraphExec *built, CUgraph graph, unsigned long long) ANYWHERE(*built = new CUgraphExec_st{*graph})
CUresult cuGraphLaunch(CUgraphExec graph, CUstream) ANYWHERE(for (const auto &step : graph->steps) step())
CUresult cuGraphDestroy(CUgraph graph) ANYWHERE(delete graph)
CUresult cuGraphExecDestroy(CUgraphExec graph) ANYWHERE(delete graph)

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
    IN_CONTEXT(queue(stream, [=] { memset((void *)to, value, bytes); }))
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
    IN_CONTEXT(use(stream); list_copy('>', bytes); memcpy((void *)to, from, bytes))
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (getenv("MOCK_FAILS_TO_READ")) return CUDA_ERROR_LAUNCH_FAILED;
    IN_CONTEXT(use(stream); REQUIRE(!capture_of(stream)); list_copy('<', bytes); memcpy(to, (void *)from, bytes))
}
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
    IN_CONTEXT(queue(stream, [=] { memcpy((void *)to, (void *)from, bytes); }))
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream)
    ANYWHERE(*address = (CUdeviceptr)Emulated::get().allocate_array(bytes))
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
    IN_CONTEXT(UNSAFE_IN_CAPTURE; *address = (CUdeviceptr)Emulated::get().allocate_scratch(bytes))
CUresult cuMemFree_v2(CUdeviceptr address) IN_CONTEXT(UNSAFE_IN_CAPTURE; Emulated::get().release((void *)address))
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address)
    ANYWHERE(REQUIRE(which == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && address); *static_cast<int *>(value) = 0)

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    REQUIRE(has_pools());
    UNSAFE_IN_CAPTURE;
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

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    REQUIRE(has_pools());
    const std::lock_guard<std::mutex> lock(scratch_lock);
    scratch.erase(std::remove(scratch.begin(), scratch.end(), address), scratch.end());
    // A graph keeps its memory.
    ANYWHERE(if (!capture_of(stream)) Emulated::get().release((void *)address))
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    UNSAFE_IN_CAPTURE;
    const bool is_cubin = !memcmp(image, "\177ELF", 4), is_fat = !memcmp(image, "\x50\xed\x55\xba", 4);
    IN_CONTEXT(REQUIRE((is_cubin || is_fat) && (uintptr_t)image % 8 == 0); *module = new CUmod_st{current})
}

CUresult cuModuleUnload(CUmodule module) IN_CONTEXT(REQUIRE(module->context == current); delete module)
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
    IN_CONTEXT(*function = new CUfunc_st{module->context, Emulated::get().find(name)})

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared_bytes, CUstream stream, void **arguments, void **extra) {
    REQUIRE(function->context == current && !shared_bytes && !extra);
    const Emulated::Found kernel = function->kernel;
    std::vector<std::vector<char>> copies;
    for (unsigned at = 0; at < kernel.function->parameter_count; at++) {
        const char *const bytes = static_cast<const char *>(arguments[at]);
        copies.emplace_back(bytes, bytes + kernel.function->parameters[at].bytes);
    }
    IN_CONTEXT(queue(stream, [=]() mutable {
        std::vector<void *> pointers;
        for (std::vector<char> &copy : copies) pointers.push_back(copy.data());
        Emulated::get().launch(kernel, {gx, gy, gz}, {bx, by, bz}, pointers.data());
    }))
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
