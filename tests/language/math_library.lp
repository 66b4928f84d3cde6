// case: n=24
#include <math.h>
static const double SPECIAL[] = {0, -0.0, INFINITY, -INFINITY, NAN, 1e-310, 1e-40, 2.5, -3.5, 1024};
static const double ROOT = sqrt(2.0);

#define ALL(T, F, out)                                                                                              \
    do {                                                                                                            \
        T a = x[i], b = 2 + x[n - 1 - i], odd = SPECIAL[i % 10], sine, cosine, whole;                               \
        int exponent;                                                                                               \
        sincos##F(a, &sine, &cosine);                                                                               \
        T results[] = {                                                                                             \
            fabs##F(a), fmin##F(odd, b), fmax##F(a, odd), fdim##F(b, a), fma##F(a, b, b), fmod##F(b, a),            \
            remainder##F(b, a), copysign##F(b, odd), nextafter##F(b, a) - b, sqrt##F(b), rsqrt##F(b), cbrt##F(a),   \
            hypot##F(a, b), floor##F(odd), ceil##F(odd), trunc##F(odd), round##F(odd), rint##F(odd),                \
            nearbyint##F(odd), exp##F(a), exp2##F(a), exp10##F(a), expm1##F(a), ldexp##F(a, i), scalbn##F(a, -i),   \
            log##F(b), log2##F(b), log10##F(b), log1p##F(b), logb##F(odd), ilogb##F(a), pow##F(b, a), sin##F(a),    \
            cos##F(a), tan##F(a), asin##F(a), acos##F(a), atan##F(a), atan2##F(a, b), sinh##F(a), cosh##F(a),       \
            tanh##F(a), asinh##F(a), acosh##F(b), atanh##F(a), erf##F(a), erfc##F(a), lgamma##F(b), tgamma##F(b),   \
            j0##F(b), j1##F(b), y0##F(b), y1##F(b), lround##F(9 * a), llrint##F(9 * a), sine, cosine,               \
            modf##F(odd, &whole), frexp##F(odd, &exponent), !!isnan(odd), isinf(odd), !!isfinite(odd),              \
            !!isnormal(odd), !!signbit(odd), fpclassify(odd), isgreater(odd, a), isgreaterequal(odd, 0.0),          \
            isless(odd, a), islessequal(odd, 0.0), islessgreater(odd, 2.5), isunordered(a, odd)};                   \
        for (int k = 0; k < (int)(sizeof results / sizeof(T)); k++)                                                 \
            out[i][k] = results[k];                                                                                 \
        out[i][77] = whole, out[i][78] = exponent, out[i][79] = ROOT * labs(i - 9) + abs(5 - i);                    \
    } while (0)

void math_library(int n, const double x[n], float narrow[n][80], double wide[n][80]) {
    for (int i = 0; i < n; i++) {
        ALL(float, f, narrow);
        ALL(double, , wide);
    }
}
