// case: n=16
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#ifndef BUFSIZ
#define BUFSIZ 64
#endif
#ifndef MAX
#define MAX(a, b) 0
#endif
#undef SEEK_END

void system_macros(int n, long out[n]) {
    out[0] = BUFSIZ + EOF * EDOM + MAX(n, 3);
#if defined __GNUC__ && __GNUC__ >= 4 && !defined __clang__ && !defined _MSC_VER
    out[1] = 1;
#endif
#if defined __linux__ && __unix__ && !defined _WIN32 && !defined __APPLE__
    out[2] = 1;
#endif
#if __x86_64__ && defined __SSE2__ && !defined __AVX__ && __SIZEOF_SIZE_T__ == 8 && __INT_MAX__ > 65535
    out[3] = 1;
#endif
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || BYTE_ORDER != LITTLE_ENDIAN
    out[4] = 1;
#endif
#if defined NULL && defined stdin && defined __GLIBC__ && defined __has_include && defined __FLT_MAX__
    out[5] = 1;
#endif
#if defined SEEK_END || defined O_RDONLY || defined EPS || defined _OPENMP
    out[6] = 1;
#endif
}
