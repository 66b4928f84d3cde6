// Whitens two sets of image descriptors with a triangular factor, then finds each query's nearest reference.
// case: queries=41 references=23 dim=9
// bench: queries=65536 references=4096 dim=64
#include <float.h>

static void whiten(int count, int dim, const float factor[dim][dim], const float raw[count][dim],
                   float white[count][dim]) {
    for (int p = 0; p < count; p++)
        for (int i = 0; i < dim; i++) {
            float sum = 0;
            for (int k = 0; k <= i; k++)
                sum += factor[i][k] * raw[p][k];
            white[p][i] = sum;
        }
}

static float squared_distance(int dim, const float *a, const float *b) {
    float sum = 0;
    for (int k = 0; k < dim; k++)
        sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sum;
}

void match_features(int queries, int references, int dim, const float factor[dim][dim], const float query[queries][dim],
                    const float reference[references][dim], int match[queries], float distance[queries]) {
    float q[queries][dim], r[references][dim];
    whiten(queries, dim, factor, query, q);
    whiten(references, dim, factor, reference, r);
    for (int i = 0; i < queries; i++) {
        int best = -1;
        float best_distance = FLT_MAX;
        for (int j = 0; j < references; j++) {
            float d = squared_distance(dim, q[i], r[j]);
            if (d < best_distance) {
                best_distance = d;
                best = j;
            }
        }
        match[i] = best;
        distance[i] = sqrtf(best_distance);
    }
}
