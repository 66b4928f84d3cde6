// Image processing: gradients from constant tables, on a flat image whose border is set apart by a test.
// parallel: y x ky kx
// case: h=53 w=70 in=0..256
// case: h=2 w=2 in=0..256
static const int ACROSS[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

void sobel_edges(unsigned h, unsigned w, const unsigned char in[h * w], unsigned char out[h * w]) {
    for (unsigned y = 0; y < h; y++)
        for (unsigned x = 0; x < w; x++) {
            if (y == 0 || x == 0 || y == h - 1 || x == w - 1) {
                out[y * w + x] = 0;
                continue;
            }
            int gx = 0, gy = 0;
            for (int ky = -1; ky <= 1; ky++)
                for (int kx = -1; kx <= 1; kx++) {
                    int pixel = in[(y + ky) * w + (x + kx)];
                    gx += pixel * ACROSS[ky + 1][kx + 1];
                    gy += pixel * ACROSS[kx + 1][ky + 1];
                }
            int size = abs(gx) + abs(gy);
            out[y * w + x] = size > 255 ? 255 : size;
        }
}
