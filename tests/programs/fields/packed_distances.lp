// Geometry: the lower triangle of a distance matrix in packed storage.
// parallel: i j d
// case: n=61 dim=19
void packed_distances(int n, int dim, const float point[n][dim], float packed[n * (n + 1) / 2]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            float sum = 0;
            for (int d = 0; d < dim; d++)
                sum += (point[i][d] - point[j][d]) * (point[i][d] - point[j][d]);
            packed[i * (i + 1) / 2 + j] = sqrtf(sum);
        }
}
