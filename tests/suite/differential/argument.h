// How gcc's build of a program tells the runner about the arguments of a case.

enum lp_manner { LP_SCALAR, LP_RANDOM, LP_SORTED, LP_WHOLE };

struct lp_argument {
    const char *name;
    // NumPy's letter for the type, and its bytes.
    int kind, size;
    enum lp_manner manner;
    // A scalar's value, or the half-open range of an array's elements.
    double low, high;
    long long length;
    int is_const, is_misaligned;
};

#define LP_KIND(T) _Generic((T)0, _Bool: 'b', float: 'f', double: 'f', default: (T)-1 < 0 ? 'i' : 'u')
