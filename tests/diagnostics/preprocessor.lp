#include "missing.h"
#include <tgmath.h>
#include “quoted.h”
#include
#defien N 4
#define
#define F(a, a) a
#define G(a) #b
#define H ## a
#pragma loopc w
#pragma pop_macro("N")
#error N must be set
#endif
// ---
#if
#elif
#endif
#if 1 +
#endif
#if 1 / 0
#endif
#if 1.5
#else
#else
#endif
#if defined(3)
#endif
#ifdef N
// ---
#define ADD(a, b) a + b
const int x = ADD(1);
// ---
#define ADD(a, b) a + b
const int x = ADD(1, 2;
// ---
#define JOIN(a, b) a##b
const int x = JOIN(+, 1);
// ---
_Pragma(once)
// ---
#define AT(i) B[i]
void f(int n, float A[n]) { A[0] = AT(n - 1); }
