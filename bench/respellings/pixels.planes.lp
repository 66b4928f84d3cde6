// The channels are added one at a time into a row of integers.
// case: width=67 height=33 rgb=0..256
// case: width=2048 height=512 rgb=0..256
// bench: width=2048 height=512 rgb=0..256
// bench: width=16384 height=16384 rgb=0..256
static const int WEIGHT[3] = {77, 150, 29};

void pixels(int width, int height, const unsigned char rgb[height][width][3],
            unsigned char gray[height][width]) {
    int row[width];
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            row[x] = 0;
        for (int c = 0; c < 3; c++)
            for (int x = 0; x < width; x++)
                row[x] += WEIGHT[c] * rgb[y][x][c];
        for (int x = 0; x < width; x++)
            gray[y][x] = row[x] >> 8;
    }
}
