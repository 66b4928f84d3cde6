// A filter of 5 by 5 weights, written as loops over its window.
// parallel: y x
// case: height=9 width=37
// bench: height=10007 width=9001
void filter_image(int height, int width, const float image[height + 4][width + 4], const float weights[5][5],
                  float out[height][width]) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int v = 0; v < 5; v++)
                for (int u = 0; u < 5; u++)
                    sum += image[y + v][x + u] * weights[v][u];
            out[y][x] = sum;
        }
}
