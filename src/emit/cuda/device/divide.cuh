// The steps of CUDA's own division without its branch, so that many overlap and share what depends on `y` alone.
// The last bit may differ where the dividend or the quotient is below 1e-30.
__device__ inline float divide(float x, float y) {
#ifdef __CUDA_ARCH__
    const float scale = fabsf(y) > 1e30f ? 1.0f / 4294967296.0f : fabsf(y) < 1e-30f ? 4294967296.0f : 1.0f;
    const float scaled = y * scale;
    float rough;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(scaled));
    const float refined = fmaf(rough, fmaf(-scaled, rough, 1.0f), rough);
    // Zeros and infinities turn each correction into a NaN.
    const float inverse = refined == refined ? refined : rough;
    const float first = __fmul_rn(x, inverse), second = fmaf(fmaf(-scaled, first, x), inverse, first);
    return __fmul_rn(fabsf(second) > 0.0f ? second : first, scale);
#else
    return x / y;
#endif
}
