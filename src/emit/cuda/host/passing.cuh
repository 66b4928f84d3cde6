// The caller's side of these copies may be on the host or on the device.
template <typename T> inline bool copy(Call &call, T *to, const T *from, Size count = 1) {
    const Size bytes = count * (long long)sizeof(T);
    if (!call.fits(bytes.is_valid())) return false;
    return bytes == 0 || call.check(cudaMemcpyAsync(to, from, (size_t)bytes.value, cudaMemcpyDefault, call.stream));
}

inline bool wait(Call &call) { return call.check(cudaStreamSynchronize(call.stream)); }

// Lets the loops read an array as it is now, while they write it under another name.
template <typename Array> inline bool detach(Call &call, Arena &arena, Array *&array, Size length) {
    char *bytes = nullptr;
    const Size size = length * (long long)sizeof(Array);
    if (!arena.reserve(false, bytes, size) || !copy(call, bytes, (const char *)array, size)) return false;
    array = (Array *)bytes;
    return true;
}
