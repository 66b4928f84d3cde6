template <int BYTES> struct Packet { typedef uint4 Type; };
template <> struct Packet<8> { typedef uint2 Type; };
template <> struct Packet<4> { typedef unsigned Type; };
template <> struct Packet<2> { typedef unsigned short Type; };
template <> struct Packet<1> { typedef unsigned char Type; };

// The widest access, up to 16 bytes, that divides N elements. The memory must be aligned to it.
template <int N, typename T> struct Vector {
    static const int BYTES = N * (int)sizeof(T);
    static const int WIDTH = BYTES % 16 ? BYTES & -BYTES : 16;
    typedef typename Packet<WIDTH>::Type Part;
};

// Data that is used `once` is the first to leave the caches.
template <int N, typename T> __device__ inline void load_vector(T *registers, const T *memory, bool once = false) {
    typedef Vector<N, T> Layout;
#ifdef LOOPC_EMULATE
    (void)once;
    lp_emulate_check_alignment(memory, Layout::WIDTH);
    memcpy(registers, memory, Layout::BYTES);
#else
#pragma unroll
    for (int part = 0; part < Layout::BYTES / Layout::WIDTH; part++) {
        const typename Layout::Part *source = reinterpret_cast<const typename Layout::Part *>(memory) + part;
        const typename Layout::Part packet = once ? __ldcs(source) : *source;
        const T *elements = reinterpret_cast<const T *>(&packet);
#pragma unroll
        for (int at = 0; at < Layout::WIDTH / (int)sizeof(T); at++)
            registers[part * (Layout::WIDTH / (int)sizeof(T)) + at] = elements[at];
    }
#endif
}

template <int N, typename T> __device__ inline void store_vector(T *memory, const T *registers, bool once = false) {
    typedef Vector<N, T> Layout;
#ifdef LOOPC_EMULATE
    (void)once;
    lp_emulate_check_alignment(memory, Layout::WIDTH);
    memcpy(memory, registers, Layout::BYTES);
#else
#pragma unroll
    for (int part = 0; part < Layout::BYTES / Layout::WIDTH; part++) {
        typename Layout::Part packet;
        T *elements = reinterpret_cast<T *>(&packet);
#pragma unroll
        for (int at = 0; at < Layout::WIDTH / (int)sizeof(T); at++)
            elements[at] = registers[part * (Layout::WIDTH / (int)sizeof(T)) + at];
        typename Layout::Part *target = reinterpret_cast<typename Layout::Part *>(memory) + part;
        if (once)
            __stcs(target, packet);
        else
            *target = packet;
    }
#endif
}
