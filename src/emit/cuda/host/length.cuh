// A C pointer does not tell how long its array is. The emulator knows. Elsewhere it is taken to be longer than any
// memory, yet short enough for the launcher's arithmetic.
inline long long length_of([[maybe_unused]] const void *array) {
#ifdef LOOPC_EMULATE
    return lp_emulate::length_of(array);
#else
    return 1LL << 44;
#endif
}
