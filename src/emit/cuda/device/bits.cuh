// Any scalar as the bits of an integer, and back.
template <typename T> __device__ inline unsigned long long to_bits(T value) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof(T));
    return bits;
}

template <typename T> __device__ inline T from_bits(unsigned long long bits) {
    T value;
    memcpy(&value, &bits, sizeof(T));
    return value;
}
