// Adds four steps of a product to a warp's sums, with the tensor cores where there are any. Lane 4 * g + t has the sums
// for the columns 2 * t and 2 * t + 1 of each eight. It brings step t of its own rows, and of column g of each eight.
template <int ROWS, int COLUMNS>
__device__ inline void warp_product(double (&sums)[ROWS][COLUMNS], const double *rows, const double *columns) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#pragma unroll
    for (int r = 0; r < ROWS; r += 2)
#pragma unroll
        for (int c = 0; c < COLUMNS; c += 2)
            asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                         "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : "+d"(sums[r][c]), "+d"(sums[r][c + 1]), "+d"(sums[r + 1][c]), "+d"(sums[r + 1][c + 1])
                         : "d"(rows[r]), "d"(rows[r + 1]), "d"(columns[c / 2]));
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int c = 0; c < COLUMNS; c += 2)
            asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                         : "+d"(sums[r][c]), "+d"(sums[r][c + 1])
                         : "d"(rows[r]), "d"(columns[c / 2]));
#else
    for (int step = 0; step < 4; step++) {
        double own[COLUMNS];
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
            own[c] = __shfl_sync(~0u, columns[c / 2], (int)(threadIdx.x % 4) * 8 + c % 2 * 4 + step);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const double factor = __shfl_sync(~0u, rows[r], step, 4);
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                sums[r][c] += factor * own[c];
        }
    }
#endif
}
