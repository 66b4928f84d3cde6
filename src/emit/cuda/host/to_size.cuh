inline Size to_size(unsigned long long number) { return number >> 63 ? Size::invalid() : Size((long long)number); }
inline Size to_size(double number) {
    return number > -0x1p63 && number < 0x1p63 ? Size((long long)number) : Size::invalid();
}
