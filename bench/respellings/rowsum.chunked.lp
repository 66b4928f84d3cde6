// Each row is summed in chunks, which keeps the rounding error small.
// case: rows=37 cols=301 A=0..1
// case: rows=2 cols=50001 A=0..1
// case: rows=70001 cols=3 A=0..1
// bench: rows=16384 cols=16384 A=0..1
// bench: rows=8 cols=33554432 A=0..1
// bench: rows=33554432 cols=8 A=0..1
#define CHUNK 256

void rowsum(int rows, int cols, const float A[rows][cols], float sums[rows]) {
    for (int i = 0; i < rows; i++) {
        float total = 0;
        int start = 0;
        while (start < cols) {
            int length = cols - start;
            if (length > CHUNK)
                length = CHUNK;
            float part = 0;
            for (int j = 0; j < length; j++)
                part += A[i][start + j];
            total += part;
            start += length;
        }
        sums[i] = total;
    }
}
