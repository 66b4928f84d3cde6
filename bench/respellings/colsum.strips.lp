// A strip of columns is summed in a small buffer, which stays in the cache.
// case: rows=301 cols=37 A=0..1
// case: rows=50001 cols=2 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=33554432 cols=8 A=0..1
#define STRIP 64

void colsum(int rows, int cols, const float A[rows][cols], float sums[cols]) {
    for (int j0 = 0; j0 < cols; j0 += STRIP) {
        int width = cols - j0 < STRIP ? cols - j0 : STRIP;
        float acc[STRIP];
        for (int j = 0; j < width; j++)
            acc[j] = 0;
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < width; j++)
                acc[j] += A[i][j0 + j];
        for (int j = 0; j < width; j++)
            sums[j0 + j] = acc[j];
    }
}
