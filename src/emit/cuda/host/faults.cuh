namespace {

// A graph may be replayed on any stream, so the captured launches of an entry point share one word.
template <int ENTRY> __device__ unsigned replay_fault_word;

// Where the kernels of one call write the line of a subscript that left its array. A stream keeps its word until its
// fault is taken. It is known by its id, since a handle can mean another stream later or in another thread.
template <int ENTRY> class FaultWord {
    struct OfStream { unsigned long long stream; Memory word; int users; OfStream *next; };
    static inline OfStream *lists[64];
    static inline std::atomic_flag flag = ATOMIC_FLAG_INIT;
    static inline std::atomic<bool> was_captured;
    OfStream *used = nullptr;

    // The link that leads to the stream's entry, or the end of its list. The lock is held.
    static OfStream **find(unsigned long long stream) {
        OfStream **link = &lists[stream % 64];
        while (*link && (*link)->stream != stream) link = &(*link)->next;
        return link;
    }

    static unsigned *of_replays(Call &call) {
        void *word;
        return call.check(cudaGetSymbolAddress(&word, replay_fault_word<ENTRY>)) ? (unsigned *)word : nullptr;
    }

    static unsigned read_and_clear(Call &call, unsigned *word) {
        unsigned line = 0;
        if (word && call.fetch(line, word) && line) call.check(cudaMemsetAsync(word, 0, sizeof *word, call.stream));
        return line;
    }

  public:
    ~FaultWord() {
        const Lock lock(flag);
        if (used) used->users--;
    }

    bool open(Call &call, unsigned *&word) {
        const RelaxedCapture relaxed;
        if (call.is_captured()) return was_captured = true, word = of_replays(call);
        unsigned long long stream;
        if (call.status || !call.check(cudaStreamGetId(call.stream, &stream))) return false;
        const Lock lock(flag);
        OfStream **const link = find(stream);
        if (!*link) {
            Memory fresh;
            if (!fresh.take(call, sizeof *word)) return false;
            if (!call.check(cudaMemsetAsync(fresh.start, 0, sizeof *word, call.stream))) return false;
            *link = new OfStream{stream, fresh, 0, nullptr};
        }
        used = *link, used->users++, word = (unsigned *)used->word.start;
        return true;
    }

    static int take(cudaStream_t handle) {
        Call call(handle);
        const RelaxedCapture relaxed;
        unsigned long long stream;
        if (!call.may_wait() || !call.check(cudaStreamGetId(handle, &stream))) return -1;
        FaultWord shared;
        OfStream *own = nullptr;
        {
            const Lock lock(flag);
            OfStream **const link = find(stream);
            // Another thread may still be launching with the word.
            if (*link && (*link)->users)
                shared.used = *link, shared.used->users++;
            else if (*link)
                own = *link, *link = own->next;
        }
        const OfStream *const found = own ? own : shared.used;
        unsigned line = read_and_clear(call, found ? (unsigned *)found->word.start : nullptr);
        if (own) own->word.give_back(handle), delete own;
        if (!line && was_captured) line = read_and_clear(call, of_replays(call));
        return call.check(cudaStreamSynchronize(handle)) && !call.status ? (int)line : -1;
    }
};

}  // namespace
