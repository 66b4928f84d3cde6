// The memory that the loops may touch through one array parameter.
struct Region {
    const char *name;
    const void *start;
    Size bytes;
    bool is_written;

    bool holds(const void *address) const { return (size_t)address - (size_t)start < (size_t)bytes.value; }
    bool meets(const Region &other) const {
        return bytes.value && other.bytes.value && (holds(other.start) || other.holds(start));
    }
};

// Finds two regions that share a byte, one of which is written.
inline bool find_overlap(const Region *regions, int count, const Region *&first, const Region *&second) {
    for (first = regions; first < regions + count; first++)
        for (second = first + 1; second < regions + count; second++)
            if ((first->is_written || second->is_written) && first->meets(*second)) return true;
    return false;
}

template <int COUNT> inline bool are_disjoint(const Region (&regions)[COUNT]) {
    const Region *first, *second;
    return !find_overlap(regions, COUNT, first, second);
}

template <int COUNT> inline bool require_disjoint(Call &call, const Region (&regions)[COUNT]) {
    static thread_local char text[256];
    const Region *first, *second;
    if (!find_overlap(regions, COUNT, first, second)) return true;
    char *end = text;
    const char *const parts[] = {"`", first->name, "` and `", second->name, "` overlap, and one of them is written"};
    for (const char *part : parts)
        while (*part && end < text + sizeof text - 1) *end++ = *part++;
    *end = 0;
    return !call.refuse(OVERLAP, text);
}
