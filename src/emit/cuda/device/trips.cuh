// How many steps lead from `low` up to `high`, which may be integers of any two types.
template <typename Low, typename High>
__device__ inline unsigned long long trips(Low low, High high, unsigned long long step, bool inclusive) {
    const bool low_is_negative = low != 0 && !(low > 0), high_is_negative = high != 0 && !(high > 0);
    const unsigned long long from = (unsigned long long)low, to = (unsigned long long)high;
    if (low_is_negative != high_is_negative ? high_is_negative : from > to) return 0;
    return inclusive ? (to - from) / step + 1 : from == to ? 0 : (to - from - 1) / step + 1;
}
