inline Size operator&(Size a, Size b) { return are_valid(a, b) ? Size(a.value & b.value) : Size::invalid(); }
inline Size operator|(Size a, Size b) { return are_valid(a, b) ? Size(a.value | b.value) : Size::invalid(); }
inline Size operator^(Size a, Size b) { return are_valid(a, b) ? Size(a.value ^ b.value) : Size::invalid(); }
inline Size operator~(Size a) { return -1 - a; }
inline Size operator>>(Size a, Size b) { return are_valid(a, b) ? Size(a.value >> (b.value & 63)) : Size::invalid(); }
inline Size operator<<(Size a, Size b) {
    const long long count = b.value & 63;
    return b.is_valid() ? a * (1LL << count / 2) * (1LL << (count - count / 2)) : b;
}
