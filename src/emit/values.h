// A call may pass its own struct or complex number where the launcher has a mirror of it.
#ifndef LOOPC_VALUES
#define LOOPC_VALUES

#ifdef __cplusplus
#include <string.h>
extern "C++" {
template <typename T> struct loopc_value {
    T value;
    template <typename Own> loopc_value(const Own &own) {
        static_assert(sizeof(Own) == sizeof(T), "this argument has not the size of the C function's parameter");
        memcpy(&value, &own, sizeof value);
    }
    operator T() const { return value; }
};
}
#elif defined(__GNUC__)
#define LOOPC_VALUE(T, argument) __extension__ ({ \
    __typeof__(argument) loopc_own = (argument); \
    T loopc_mirror; \
    _Static_assert(sizeof loopc_own == sizeof(T), "this argument has not the size of the C function's parameter"); \
    __builtin_memcpy(&loopc_mirror, &loopc_own, sizeof(T)); \
    loopc_mirror; })
#else
#define LOOPC_VALUE(T, argument) (argument)
#endif

#endif
