// The current device's pool, or null if it has no pools. The default one would give its memory back at every
// synchronization. A pool belongs to the device, and outlives cudaDeviceReset.
inline bool find_pool(Call &call, cudaMemPool_t &pool) {
    struct Known { int device; cudaMemPool_t pool; Known *next; };
    static Known *pools;
    static std::atomic_flag flag = ATOMIC_FLAG_INIT;
    int device, has_pools;
    if (!call.check(cudaGetDevice(&device))) return false;
    const Lock lock(flag);
    for (const Known *known = pools; known; known = known->next)
        if (known->device == device) return pool = known->pool, true;
    if (!call.check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device))) return false;
    pool = nullptr;
    if (has_pools) {
        cudaMemPoolProps properties = {};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice, properties.location.id = device;
        unsigned long long keep_all = ~0ULL;
        if (!call.check(cudaMemPoolCreate(&pool, &properties))) return false;
        if (!call.check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all))) return false;
    }
    pools = new Known{device, pool, pools};
    return true;
}

// A thread that exits while its own default stream has yet to use a pool hangs in the driver, so it waits first.
inline void wait_at_thread_exit(cudaStream_t stream) {
    struct Waiter {
        unsigned long long devices = 0;
        ~Waiter() {
            for (int device = 0; device < 64; device++)
                if (devices >> device & 1) cudaSetDevice(device), cudaStreamSynchronize(cudaStreamPerThread);
        }
    };
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream) stream = cudaStreamPerThread;
#endif
    int device;
    if (stream != cudaStreamPerThread || cudaGetDevice(&device) != cudaSuccess) return;
    static thread_local Waiter waiter;
    waiter.devices |= 1ULL << device % 64;
}

// Device memory that is taken and given back in the order of a stream.
struct Memory {
    void *start = nullptr;
    cudaMemPool_t pool = nullptr;

    bool take(Call &call, size_t bytes) {
        const RelaxedCapture relaxed;
        void *taken;
        if (!find_pool(call, pool)) return false;
        if (!pool && call.is_captured())
            call.refuse(CUDA_FAILED, "scratch memory cannot be captured into a graph on a device with no memory pools");
        if (call.status) return false;
        wait_at_thread_exit(call.stream);
        if (!call.check(pool ? cudaMallocFromPoolAsync(&taken, bytes, pool, call.stream) : cudaMalloc(&taken, bytes)))
            return false;
        return start = taken, true;
    }

    void give_back(cudaStream_t stream) {
        if (!start) return;
        const RelaxedCapture relaxed;
        if (pool)
            cudaFreeAsync(start, stream);
        else
            cudaStreamSynchronize(stream), cudaFree(start);
        start = nullptr;
    }
};
