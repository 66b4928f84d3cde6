// Scratch memory of one call.
class Arena {
    Call &call;
    Memory memory;
    long long capacity;

    static Size lay_out(char *, Size end) { return end; }
    template <typename T, typename... Rest>
    static Size lay_out(char *base, Size start, T *&array, Size length, Rest &...rest) {
        if (base) array = (T *)(base + start.value);
        return lay_out(base, (start + greatest(length, 0) * (long long)sizeof(T) + 255) / 256 * 256, rest...);
    }

    void release() { memory.give_back(call.stream), capacity = 0; }

  public:
    explicit Arena(Call &owner) : call(owner), capacity(0) {}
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
            if (!memory.take(call, (size_t)bytes.value)) return false;
            capacity = bytes.value;
        }
        lay_out((char *)memory.start, 0, arrays...);
        return !zeroed || bytes == 0 || call.check(cudaMemsetAsync(memory.start, 0, (size_t)bytes.value, call.stream));
    }
};
