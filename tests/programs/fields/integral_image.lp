// Image processing: running sums along the rows, and then down the columns.
// parallel: x
// case: h=45 w=301 in=0..256
// case: h=1 w=1 in=0..256
void integral_image(int h, int w, const uint8_t in[h][w], uint32_t sum[h][w]) {
    for (int y = 0; y < h; y++) {
        uint32_t row = 0;
        for (int x = 0; x < w; x++) {
            row += in[y][x];
            sum[y][x] = row;
        }
    }
    for (int y = 1; y < h; y++)
        for (int x = 0; x < w; x++)
            sum[y][x] += sum[y - 1][x];
}
