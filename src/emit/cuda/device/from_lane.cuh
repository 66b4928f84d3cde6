// The value of the one lane that is the source.
template <typename T> __device__ inline T from_lane(T value, bool is_source) {
    return shuffle_from(value, __ffs((int)__ballot_sync(~0u, is_source)) - 1);
}
