inline const char *&last_error() {
    static thread_local const char *text = "";
    return text;
}

inline Size address(const void *array) { return (long long)array; }

struct Shape {
    Size x, y, z;
    Shape(Size width, Size height = 1, Size depth = 1) : x(width), y(height), z(depth) {}
    bool fits() const { return (unsigned long long)(x.value | y.value | z.value) >> 32 == 0; }
    dim3 narrow() const { return dim3((unsigned)x.value, (unsigned)y.value, (unsigned)z.value); }
};

template <typename T> inline bool is_valid(T) { return true; }
template <typename T> inline T plain(T argument) { return argument; }
inline bool is_valid(Size size) { return size.is_valid(); }
inline long long plain(Size size) { return size.value; }

// While it lives, this thread may allocate and wait although some stream is being captured into a graph.
class RelaxedCapture {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;

  public:
    RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode); }
    ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode); }
};

// One call of a launcher. A step that returns false has set `status`.
struct Call {
    cudaStream_t stream;
    int status;
    explicit Call(cudaStream_t on) : stream(on), status(0) {}

    int refuse(Error error, const char *text) {
        if (!status) last_error() = text, status = error;
        return status;
    }
    bool fits(bool does) { return does || !refuse(TOO_LARGE, "a size does not fit 63 bits"); }
    bool check(cudaError_t error) {
        if (error == cudaSuccess) return true;
        return !refuse(error == cudaErrorMemoryAllocation ? OUT_OF_MEMORY : CUDA_FAILED, cudaGetErrorString(error));
    }
    template <typename T> T divisor(T value) {
        return value ? value : (T)refuse(DIVISION_BY_ZERO, "an integer is divided by zero");
    }

    template <typename... Parameters, typename... Arguments>
    bool launch(void (*kernel)(Parameters...), Shape grid, Shape block, Arguments... arguments) {
        if (status || !fits(grid.fits() && block.fits() && (is_valid(arguments) && ...))) return false;
        cudaLaunchConfig_t config = {};
        config.gridDim = grid.narrow(), config.blockDim = block.narrow(), config.stream = stream;
        return check(cudaLaunchKernelEx(&config, kernel, static_cast<Parameters>(plain(arguments))...));
    }

    bool is_captured() {
        cudaStreamCaptureStatus capture;
        return check(cudaStreamIsCapturing(stream, &capture)) && capture != cudaStreamCaptureStatusNone;
    }

    bool may_wait() {
        if (is_captured()) refuse(CUDA_FAILED, "this call waits for a result, so it cannot be captured into a graph");
        return !status;
    }

    template <typename T> bool fetch(T &value, const T *cell) {
        const RelaxedCapture relaxed;
        return may_wait() && check(cudaMemcpyAsync(&value, cell, sizeof value, cudaMemcpyDeviceToHost, stream)) &&
               check(cudaStreamSynchronize(stream));
    }
};
