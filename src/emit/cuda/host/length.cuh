// A C pointer does not tell how long its array is. The emulator knows.
inline long long length_of([[maybe_unused]] const void *array) {
#ifdef LOOPC_EMULATE
    return lp_emulate::length_of(array);
#else
    return Size::greatest();
#endif
}
