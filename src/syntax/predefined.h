#define __LOOPC__ 1
#define __bool_true_false_are_defined 1

#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##L
#define INTMAX_C(value) value##L
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##U
#define UINT64_C(value) value##UL
#define UINTMAX_C(value) value##UL

#define __const const
#define __const__ const
#define __inline inline
#define __inline__ inline
#define __restrict restrict
#define __restrict__ restrict
#define __signed__ signed
#define __volatile__ volatile
#define __extension__
#define _Noreturn
#define _Alignas(alignment)
#define __builtin_expect(value, expected) ((long)(value))
