// Comes before generated files. With NO_POOLS in the environment, their device has no memory pools.

#include <cuda_runtime.h>
#include <stdlib.h>

#define cudaDeviceGetAttribute(value, attribute, device)                                   \
    ((attribute) == cudaDevAttrMemoryPoolsSupported && getenv("NO_POOLS") ? (*(value) = 0, cudaSuccess) \
                                                                          : cudaDeviceGetAttribute(value, attribute, device))
#define cudaMemPoolCreate(...) (getenv("NO_POOLS") ? cudaErrorNotSupported : cudaMemPoolCreate(__VA_ARGS__))
