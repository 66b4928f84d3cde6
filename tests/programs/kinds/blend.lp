// A map on bytes, with a mask that the channels share.
// parallel: y x c
// case: height=19 width=37 front=0..256 back=0..256 alpha=0..256
// bench: height=9001 width=10007 front=0..256 back=0..256 alpha=0..256
#include <stdint.h>

void blend(int height, int width, const uint8_t front[height][width][3], const uint8_t back[height][width][3],
           const uint8_t alpha[height][width], uint8_t out[height][width][3]) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < 3; c++)
                out[y][x][c] = (front[y][x][c] * alpha[y][x] + back[y][x][c] * (255 - alpha[y][x])) / 255;
}
