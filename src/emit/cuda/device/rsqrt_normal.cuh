// rsqrtf without its rescaling of denormals, for an argument that cannot be one.
__device__ inline float rsqrt_normal(float x) {
#ifdef __CUDA_ARCH__
    float root;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
#else
    return rsqrtf(x);
#endif
}
