template <typename T> inline T lesser(T a, T b) { return b < a ? b : a; }
template <typename T> inline T greater(T a, T b) { return b > a ? b : a; }
