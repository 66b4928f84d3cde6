// Harris's corner response for each frame of a clip, through work planes that every frame reuses.
// case: frames=3 h=13 w=37 k=0.04
// case: frames=1 h=5 w=5 k=0.04
// bench: frames=12 h=2160 w=3840 k=0.04 clip=0..1
// bench: frames=512 h=240 w=320 k=0.04 clip=0..1
void corners(int frames, int h, int w, float k, const float clip[frames][h][w], float response[frames][h - 4][w - 4]) {
    float gx[h][w], gy[h][w], xx[h][w], xy[h][w], yy[h][w];
    for (int f = 0; f < frames; f++) {
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++) {
                gx[y][x] = (clip[f][y - 1][x + 1] + 2 * clip[f][y][x + 1] + clip[f][y + 1][x + 1] -
                            clip[f][y - 1][x - 1] - 2 * clip[f][y][x - 1] - clip[f][y + 1][x - 1]) / 8;
                gy[y][x] = (clip[f][y + 1][x - 1] + 2 * clip[f][y + 1][x] + clip[f][y + 1][x + 1] -
                            clip[f][y - 1][x - 1] - 2 * clip[f][y - 1][x] - clip[f][y - 1][x + 1]) / 8;
            }
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++) {
                xx[y][x] = gx[y][x] * gx[y][x];
                xy[y][x] = gx[y][x] * gy[y][x];
                yy[y][x] = gy[y][x] * gy[y][x];
            }
        for (int y = 2; y < h - 2; y++)
            for (int x = 2; x < w - 2; x++) {
                float a = 0, b = 0, c = 0;
                for (int dy = -1; dy <= 1; dy++)
                    for (int dx = -1; dx <= 1; dx++) {
                        a += xx[y + dy][x + dx];
                        b += xy[y + dy][x + dx];
                        c += yy[y + dy][x + dx];
                    }
                response[f][y - 2][x - 2] = a * c - b * b - k * (a + c) * (a + c);
            }
    }
}
