// The three products come from tables that the function fills first.
// case: width=67 height=33 rgb=0..256
// case: width=2048 height=512 rgb=0..256
// bench: width=2048 height=512 rgb=0..256
// bench: width=16384 height=16384 rgb=0..256
static const int WEIGHT[3] = {77, 150, 29};

void pixels(int width, int height, const unsigned char rgb[height][width][3],
            unsigned char gray[height][width]) {
    int scaled[3][256];
    for (int c = 0; c < 3; c++)
        for (int value = 0; value < 256; value++)
            scaled[c][value] = WEIGHT[c] * value;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int c = 0; c < 3; c++)
                sum += scaled[c][rgb[y][x][c]];
            gray[y][x] = sum >> 8;
        }
}
