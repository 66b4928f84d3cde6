// A 64-bit integer that turns invalid instead of overflowing or dividing by zero. Like a NaN, the invalid value
// spreads through arithmetic and makes every comparison false.
struct Size {
    long long value;
    Size(long long number = 0) : value(number) {}
    static long long greatest() { return 0x7FFFFFFFFFFFFFFF; }
    static Size invalid() { return -greatest() - 1; }
    bool is_valid() const { return value >= -greatest(); }
};
inline bool are_valid(Size a, Size b) { return a.is_valid() && b.is_valid(); }
inline Size operator-(Size a) { return a.is_valid() ? Size(-a.value) : a; }
inline Size operator+(Size a, Size b) {
    const bool fits = b.value < 0 ? a.value >= -Size::greatest() - b.value : a.value <= Size::greatest() - b.value;
    return are_valid(a, b) && fits ? Size(a.value + b.value) : Size::invalid();
}
inline Size operator-(Size a, Size b) { return a + -b; }
inline Size operator*(Size a, Size b) {
    if (!are_valid(a, b)) return Size::invalid();
    const long long x = a.value < 0 ? -a.value : a.value, y = b.value < 0 ? -b.value : b.value;
    return (x | y) >> 31 && y && x > Size::greatest() / y ? Size::invalid() : Size(a.value * b.value);
}
inline Size operator/(Size a, Size b) { return are_valid(a, b) && b.value ? Size(a.value / b.value) : Size::invalid(); }
inline Size operator%(Size a, Size b) { return are_valid(a, b) && b.value ? Size(a.value % b.value) : Size::invalid(); }
inline bool operator<(Size a, Size b) { return are_valid(a, b) && a.value < b.value; }
inline bool operator<=(Size a, Size b) { return are_valid(a, b) && a.value <= b.value; }
inline bool operator>(Size a, Size b) { return b < a; }
inline bool operator>=(Size a, Size b) { return b <= a; }
inline bool operator==(Size a, Size b) { return a <= b && b <= a; }
inline bool operator!=(Size a, Size b) { return a < b || b < a; }
inline Size least(Size a, Size b) { return b.value < a.value ? b : a; }
inline Size greatest(Size a, Size b) { return -least(-a, -b); }
