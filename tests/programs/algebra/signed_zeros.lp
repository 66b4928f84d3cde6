// A strict comparison keeps the first zero that it meets, and the other kind the last.
// flags: --strict-fp
// reduction: i j k
// scan: m p q
// case: rows=5 cols=2100 bins=7 keys=0..7 in=-1..1
// case: rows=300 cols=9 bins=900 keys=0..900 in=-1..1
#define ZERO(x) ((x) * 0.0f)
void signed_zeros(int rows, int cols, int bins, const int keys[rows][cols], const float in[rows][cols], float ends[2],
                  float first[bins], float last[bins], float columns[cols], float running[3][rows][cols]) {
    float low = 1, high = -1;
    for (int b = 0; b < bins; b++)
        first[b] = b % 3 ? 1 : -0.0f, last[b] = b % 3 ? -1 : 0;
    for (int c = 0; c < cols; c++)
        columns[c] = -1;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float x = ZERO(in[i][j]);
            if (x < low) low = x;
            if (x >= high) high = x;
            if (x < first[keys[i][j]]) first[keys[i][j]] = x;
            if (in[i][j] < 0.5f && x >= last[keys[i][j]]) last[keys[i][j]] = x;
        }
    ends[0] = low, ends[1] = high;
    for (int k = 0; k < rows; k++)
        for (int c = 0; c < cols; c++)
            if (ZERO(in[k][c]) > columns[c]) columns[c] = ZERO(in[k][c]);

    float best = -1;
    for (int m = 0; m < rows; m++)
        for (int p = 0; p < cols; p++) {
            float x = in[m][p] > 0.999f ? 1 : ZERO(in[m][p]);
            running[0][m][p] = best;
            if (x >= best) best = x;
        }
    for (int r = 0; r < rows; r++) {
        float least = 2;
        for (int q = 0; q < cols; q++) {
            float x = in[r][q] > 0 ? in[r][q] : ZERO(in[r][q] + 0.5f);
            if (x < least) least = x;
            running[1][r][q] = least;
        }
    }
}
