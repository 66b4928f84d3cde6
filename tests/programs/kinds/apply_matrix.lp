// A matrix of doubles times a vector.
// parallel: i j
// case: rows=301 cols=77
// bench: rows=12007 cols=11003
void apply_matrix(int rows, int cols, const double A[rows][cols], const double x[cols], double y[rows]) {
    for (int i = 0; i < rows; i++) {
        y[i] = 0;
        for (int j = 0; j < cols; j++)
            y[i] += A[i][j] * x[j];
    }
}
