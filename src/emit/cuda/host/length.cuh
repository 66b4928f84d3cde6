// A C pointer does not tell how long its array is, though the emulator may know. It is taken to be longer than any
// memory, yet short enough for the launcher's arithmetic.
inline long long length_of(const void *array) {
    if (!array) return 0;
#ifdef LOOPC_EMULATE
    if (lp_emulate::length_of(array) >= 0) return lp_emulate::length_of(array);
#endif
    return 1LL << 44;
}
