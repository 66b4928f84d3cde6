// Smooths an image but keeps its edges: local means and variances give a linear model, which is averaged in turn.
// case: h=14 w=37 epsilon=0.05 image=0..1
// bench: h=8000 w=12000 epsilon=0.05 image=0..1
#define RADIUS 1
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void box_mean(int h, int w, const float src[h * w], float dst[h * w]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                for (int dx = -RADIUS; dx <= RADIUS; dx++)
                    sum += src[MIN(MAX(y + dy, 0), h - 1) * w + MIN(MAX(x + dx, 0), w - 1)];
            dst[y * w + x] = sum / ((2 * RADIUS + 1) * (2 * RADIUS + 1));
        }
}

void guided_filter(int h, int w, float epsilon, const float image[h * w], float out[h * w]) {
    float slope[h * w], offset[h * w], first[h * w], second[h * w];
    for (int p = 0; p < h * w; p++)
        slope[p] = image[p] * image[p];
    box_mean(h, w, image, first);
    box_mean(h, w, slope, second);
    for (int p = 0; p < h * w; p++) {
        float variance = second[p] - first[p] * first[p];
        slope[p] = variance / (variance + epsilon);
        offset[p] = (1 - slope[p]) * first[p];
    }
    box_mean(h, w, slope, first);
    box_mean(h, w, offset, second);
    for (int p = 0; p < h * w; p++)
        out[p] = first[p] * image[p] + second[p];
}
