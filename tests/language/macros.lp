// case: n=4
#include <iso646.h>
#include <limits.h>
#define EMPTY
#define JOIN(a, b) a##b
#define JOIN_VALUES(a, b) JOIN(a, b)
#define TRIPLE(a, b, c) a##b##c
#define TEXT(x) #x
#define TEXT_OF_VALUE(x) TEXT(x)
#define FOURTH(a, b, c, d, ...) d
#define COUNT(...) FOURTH(__VA_ARGS__, 3, 2, 1, 0)
#define SUM_1(a) (a)
#define SUM_2(a, b) (a + b)
#define SUM_3(a, rest...) (a + SUM_2(rest))
#define SUM(...) JOIN_VALUES(SUM_, COUNT(__VA_ARGS__))(__VA_ARGS__)
#define WITH_ONE(...) SUM(1, ##__VA_ARGS__)
#define TWICE(x) (2 * (x))
#define APPLY(f) f
#define NONE() 5
#define SPACED (n) + 1
#define EACH(i, limit) _Pragma("omp parallel for") for (int i = 0; i < (limit); i++)
#define LEVEL 2

#if LEVEL == 1
#error this branch isn't taken
#elif defined(LEVEL) && !defined UNKNOWN && UNKNOWN + TWICE(LEVEL) == 4
#  if 0
#    unknown directive
#  else
#    define BRANCH 1
#  endif
#elif 1 / 0
#else
#endif
#if -1 < 0u || 0x80000000 < -1 || INT_MAX + 1 < 0 || (0 && 1 / 0) || (1 ? -1 : 0u) < 0 || 'a' != 97
#define WIDE 0
#else
#define WIDE 1
#endif
#undef LEVEL
#ifdef LEVEL
#define BRANCH 2
#endif
#

static int ping(int x) { return x + 1; }
static int pong(int x) { return x * 3; }
#define ping(x) pong(x + 10)
#define pong(x) ping(x + 100)

void macros(int n, int out[n][12]) {
    int own = 3, TWICE = 7, xy = 9;
#define own (own + 1)
    EACH(i, n) {
        out[i][0] = JOIN(x, y) + JOIN(1, 2) + JOIN(, i) + JOIN(i, ) + TRIPLE(1, , 3) + TRIPLE(, , 4) TRIPLE(, , );
        out[i][1] JOIN(+, =) SUM(i) + SUM(i, 2) + SUM(i, (2, 5), 3) + WITH_ONE() + WITH_ONE(4, 5);
        out[i][2] = own + TWICE(own) + TWICE + APPLY(TWICE)(4) + TWICE(TWICE(EMPTY i));
        out[i][3] = ping(i) + pong(ping(i));
        out[i][4] = sizeof TEXT(  a  +   "b\n"  ) + 100 * sizeof TEXT_OF_VALUE(TWICE( 1 )) + TEXT(own)[i % 3];
        out[i][5] = NONE() + NONE( ) * SPACED + BRANCH + 10 * WIDE + __LINE__;
        out[i][6] = TWICE
            (i /* , */
#ifdef EMPTY
             + 1
#endif
            );
        out<:i:>[7] = i and not (i bitand 1);
        out[i][8] = x\
y + 1\
0; // a continued comment \
        out[i][8] = 0;
        out[i][9] = - -i + -EMPTY-i + __COUNTER__ + __COUNTER__;
    }
}
