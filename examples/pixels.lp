// A pixel map written column by column: the outer loop is the one that walks memory.
static unsigned char luma(int r, int g, int b) { return (77 * r + 150 * g + 29 * b) >> 8; }

void pixels(int width, int height, const unsigned char rgb[height][width][3],
            unsigned char gray[height][width]) {
    for (int x = 0; x < width; x++)
        for (int y = 0; y < height; y++)
            gray[y][x] = luma(rgb[y][x][0], rgb[y][x][1], rgb[y][x][2]);
}
