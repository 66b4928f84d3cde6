// Filters whose windows are loops: a weighted blur, a dilation, and a box in three dimensions.
// parallel: y x z row column
// case: depth=3 height=5 width=5
// case: depth=4 height=10 width=40
// case: depth=9 height=37 width=135
void wide_windows(int depth, int height, int width, const float image[height + 4][width + 4], const float weights[5][5],
                  const uint8_t volume[depth][height][width], float blurred[height][width], uint8_t grown[height][width],
                  int boxed[depth][height][width]) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int v = 0; v < 5; v++)
                for (int u = 0; u < 5; u++) sum += image[y + v][x + u] * weights[v][u];
            blurred[y][x] = sum;
        }

    for (int row = 3; row < height - 3; row++)
        for (int column = 3; column < width - 3; column++) {
            int most = 0;
            for (int v = -3; v <= 3; v++)
                for (int u = -3; u <= 3; u++)
                    if (volume[0][row + v][column + u] > most) most = volume[0][row + v][column + u];
            grown[row][column] = most;
        }

    for (int z = 1; z < depth - 1; z++)
        for (int y = 1; y < height - 1; y++)
            for (int x = 1; x < width - 1; x++) {
                int sum = 0;
                for (int w = -1; w <= 1; w++)
                    for (int v = -1; v <= 1; v++)
                        for (int u = -1; u <= 1; u++) sum += (2 + w * v - u) * volume[z + w][y + v][x + u];
                boxed[z][y][x] = sum;
            }
}
