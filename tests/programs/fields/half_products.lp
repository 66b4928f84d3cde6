// Products that fill one triangle, or all but the diagonal.
// parallel: i j a b p q
// case: n=1 depth=1
// case: n=13 depth=4 points=-9..10 gram=-9..10
// case: n=150 depth=19 points=-9..10 gram=-9..10
// case: n=65 depth=700 points=-9..10 gram=-9..10
void half_products(int n, int depth, const int points[n][depth], int gram[n][n], long mirrored[n][n], int apart[n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) gram[i][j] *= 3;
        for (int k = 0; k < depth; k++)
            for (int j = 0; j <= i; j++) gram[i][j] += points[i][k] * points[j][k];
    }

    for (int a = 0; a < n - 1; a++)
        for (int b = a + 1; b < n; b++) {
            long sum = gram[b][a];
            for (int k = 0; k < depth; k++) sum += (points[a][k] - points[b][k]) * (points[a][k] - points[b][k]);
            mirrored[a][b] = mirrored[b][a] = sum;
        }

    for (int p = 0; p < n; p++)
        for (int q = 0; q < n; q++) {
            if (p == q) {
                apart[p][q] = -1;
                continue;
            }
            int farthest = 0;
            for (int k = 0; k < depth; k++)
                if (abs(points[p][k] - points[q][k]) > farthest) farthest = abs(points[p][k] - points[q][k]);
            apart[p][q] = farthest;
        }
}
