// A call may pass `long *` for `long long *`, the same unsigned, and `char *` for `signed char *`.
#ifndef LOOPC_SPELLINGS
#define LOOPC_SPELLINGS

#ifdef __LP64__
typedef long loopc_long;
typedef unsigned long loopc_unsigned_long;
#else
typedef long long loopc_long;
typedef unsigned long long loopc_unsigned_long;
#endif

#ifdef __cplusplus
extern "C++" {
template <typename T, typename Other> class loopc_pointer {
    T *address;
    static T *of(T *pointer, int) { return pointer; }
    static T *of(Other *pointer, long) { return reinterpret_cast<T *>(pointer); }

  public:
    loopc_pointer(T *pointer) : address(pointer) {}
    // This also takes a class that converts to a pointer.
    template <typename From, typename = decltype(of(static_cast<From (*)()>(nullptr)(), 0))>
    loopc_pointer(From &&pointer) : address(of(pointer, 0)) {}
    operator T *() const { return address; }
};
}
#elif defined(__GNUC__)
#define LOOPC_POINTER(T, Other, pointer) __extension__ _Generic((pointer), Other *: (T *)(pointer), default: (pointer))
#define LOOPC_CONST_POINTER(T, Other, pointer) \
    __extension__ _Generic((pointer), Other *: (const T *)(pointer), \
                           const Other *: (const T *)(pointer), default: (pointer))
#else
#define LOOPC_POINTER(T, Other, pointer) (pointer)
#define LOOPC_CONST_POINTER(T, Other, pointer) (pointer)
#endif

#endif
