// Each row's argmin over a product, among many ties, with a sum over the rows and sums by label.
// parallel: i c d
// case: n=150 k=140 dim=8 points=0..3 centres=0..3
// case: n=37 k=5 dim=21 points=0..3 centres=0..3
// case: n=30 k=5 dim=3 points=0..3 centres=0..3
void nearest_centre(int n, int k, int dim, const int points[n][dim], const int centres[k][dim], int sums[k][dim],
                    int label[n], long inertia[1]) {
    long total = 0;
    for (int i = 0; i < n; i++) {
        int least = 1000, nearest = 0;
        for (int c = 0; c < k; c++) {
            int squared = 0;
            for (int d = 0; d < dim; d++)
                squared += (points[i][d] - centres[c][d]) * (points[i][d] - centres[c][d]);
            if (squared < least) {
                least = squared;
                nearest = c;
            }
        }
        label[i] = nearest;
        total += least;
        for (int d = 0; d < dim; d++)
            sums[nearest][d] += points[i][d];
    }
    inertia[0] = total;
}
