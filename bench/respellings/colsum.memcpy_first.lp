// The first row is copied, and a pointer walks the others.
// case: rows=301 cols=37 A=0..1
// case: rows=50001 cols=2 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=33554432 cols=8 A=0..1
#include <string.h>

void colsum(int rows, int cols, const float A[rows][cols], float sums[cols]) {
    memcpy(sums, A[0], cols * sizeof *sums);
    const float *from = &A[0][0] + cols;
    for (int i = 1; i < rows; i++)
        for (float *to = sums; to != sums + cols; to++)
            *to += *from++;
}
