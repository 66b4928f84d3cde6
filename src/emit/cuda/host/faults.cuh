// Where kernels write the line of a subscript that left its array: a word for each launcher, device and stream.
inline bool find_fault_word(Call &call, const void *launcher, unsigned *&word) {
    struct Known { const void *launcher, *stream; int device; unsigned *word; Known *next; };
    static Known *words;
    static std::atomic_flag flag = ATOMIC_FLAG_INIT;
    static thread_local char this_thread;
    const void *const stream = call.stream == cudaStreamPerThread ? (void *)&this_thread : (void *)call.stream;
    int device;
    if (!call.check(cudaGetDevice(&device))) return false;
    const Lock lock(flag);
    for (const Known *known = words; known; known = known->next)
        if (known->launcher == launcher && known->stream == stream && known->device == device)
            return word = known->word, true;
    void *memory;
    if (!call.check(cudaMalloc(&memory, sizeof *word))) return false;
    if (!call.check(cudaMemsetAsync(memory, 0, sizeof *word, call.stream))) return false;
    words = new Known{launcher, stream, device, word = (unsigned *)memory, words};
    return true;
}

inline int take_fault(const void *launcher, cudaStream_t stream) {
    Call call(stream);
    unsigned *word, line;
    if (!find_fault_word(call, launcher, word) || !call.fetch(line, word)) return -1;
    if (line) call.check(cudaMemsetAsync(word, 0, sizeof *word, stream));
    return (int)line;
}
