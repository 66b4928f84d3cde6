// Two reductions and a map over each row of doubles.
// parallel: i j
// case: rows=13 cols=301
// bench: rows=50021 cols=1531
#include <math.h>

void layer_norm(int rows, int cols, const double in[rows][cols], const double gain[cols], double out[rows][cols]) {
    for (int i = 0; i < rows; i++) {
        double mean = 0, variance = 0;
        for (int j = 0; j < cols; j++)
            mean += in[i][j];
        mean /= cols;
        for (int j = 0; j < cols; j++)
            variance += (in[i][j] - mean) * (in[i][j] - mean);
        double scale = 1 / sqrt(variance / cols + 1e-5);
        for (int j = 0; j < cols; j++)
            out[i][j] = (in[i][j] - mean) * scale * gain[j];
    }
}
