// The current device's pool. The default one would give its memory back at every synchronization.
inline bool find_pool(Call &call, cudaMemPool_t &pool) {
    struct Known { int device; cudaMemPool_t pool; Known *next; };
    static Known *pools;
    static std::atomic_flag flag = ATOMIC_FLAG_INIT;
    int device;
    if (!call.check(cudaGetDevice(&device))) return false;
    const Lock lock(flag);
    for (const Known *known = pools; known; known = known->next)
        if (known->device == device) return pool = known->pool, true;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice, properties.location.id = device;
    unsigned long long keep_all = ~0ULL;
    if (!call.check(cudaMemPoolCreate(&pool, &properties))) return false;
    pools = new Known{device, pool, pools};
    return call.check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
}

// Scratch memory of one call, taken and given back in the order of the stream.
class Arena {
    Call &call;
    void *memory;
    long long capacity;

    static Size lay_out(char *, Size end) { return end; }
    template <typename T, typename... Rest>
    static Size lay_out(char *base, Size start, T *&array, Size length, Rest &...rest) {
        if (base) array = (T *)(base + start.value);
        return lay_out(base, (start + greatest(length, 0) * (long long)sizeof(T) + 255) / 256 * 256, rest...);
    }

    void release() {
        if (memory) cudaFreeAsync(memory, call.stream);
        memory = nullptr, capacity = 0;
    }

  public:
    explicit Arena(Call &owner) : call(owner), memory(nullptr), capacity(0) {}
    ~Arena() { release(); }

    // Takes each array's pointer, which it sets, and then its number of elements.
    template <typename... Arrays> bool reserve(bool zeroed, Arrays &&...arrays) {
        const Size bytes = lay_out(nullptr, 0, arrays...);
        if (!call.fits(bytes.is_valid())) return false;
#ifdef LOOPC_EMULATE
        release();  // New memory is poisoned.
#endif
        if (bytes > capacity) {
            release();
            cudaMemPool_t pool;
            void *taken;
            if (!find_pool(call, pool)) return false;
            if (!call.check(cudaMallocFromPoolAsync(&taken, (size_t)bytes.value, pool, call.stream))) return false;
            memory = taken, capacity = bytes.value;
        }
        lay_out((char *)memory, 0, arrays...);
        return !zeroed || bytes == 0 || call.check(cudaMemsetAsync(memory, 0, (size_t)bytes.value, call.stream));
    }
};
