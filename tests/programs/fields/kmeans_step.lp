// Statistics: each point finds its nearest centre, then adds itself to that centre's sums.
// parallel: p c d
// case: n=3000 k=7 dim=5 x=0..100 centre=0..100 label=0..7
void kmeans_step(int n, int k, int dim, const int x[n][dim], const int centre[k][dim], int label[n], long sums[k][dim],
                 int members[k], int moved[1]) {
    int changes = 0;
    for (int p = 0; p < n; p++) {
        int best = 0, nearest = INT_MAX;
        for (int c = 0; c < k; c++) {
            int distance = 0;
            for (int d = 0; d < dim; d++)
                distance += (x[p][d] - centre[c][d]) * (x[p][d] - centre[c][d]);
            if (distance < nearest) {
                nearest = distance;
                best = c;
            }
        }
        if (label[p] != best)
            changes++;
        label[p] = best;
        members[best]++;
        for (int d = 0; d < dim; d++)
            sums[best][d] += x[p][d];
    }
    moved[0] = changes;
}
