// Factorizations, triangular solves and tables over intervals, in their textbook order.
// wavefront: a b c d e f g h i j k l
// case: n=70 L=0..1 U=0..1 size=1..20
// case: n=1 L=0..1 U=0..1 size=1..20
// case: n=0 L=0..1 U=0..1 size=1..20
void factorizations(int n, double L[n][n], double U[n * n], double x[n], double y[n], const int size[n + 1], long cost[n][n],
                    int cuts[n][n], int pairs[n][n]) {
    for (int q = 0; q < n; q++)
        L[q][q] += n, U[q * n + q] += n;
    for (int a = 0; a < n; a++) {
        for (int b = 0; b < a; b++) {
            for (int p = 0; p < b; p++)
                L[a][b] -= L[a][p] * L[b][p];
            L[a][b] /= L[b][b];
        }
        for (int p = 0; p < a; p++)
            L[a][a] -= L[a][p] * L[a][p];
        L[a][a] = sqrt(L[a][a]);
    }
    for (int c = 0; c < n; c++) {
        for (int d = 0; d < c; d++) {
            double rest = U[c * n + d];
            for (int p = 0; p < d; p++)
                rest -= U[c * n + p] * U[p * n + d];
            U[c * n + d] = rest / U[d * n + d];
        }
        for (int d = c; d < n; d++)
            for (int p = 0; p < c; p++)
                U[c * n + d] -= U[c * n + p] * U[p * n + d];
    }
    for (int e = 0; e < n; e++) {
        for (int f = 0; f < e; f++)
            x[e] -= L[e][f] * x[f];
        x[e] /= L[e][e];
    }
    for (int g = n - 1; g >= 0; g--) {
        double rest = x[g];
        for (int h = g + 1; h < n; h++)
            rest -= U[g * n + h] * y[h];
        y[g] = rest / U[g * n + g];
    }
    for (int i = n - 1; i >= 0; i--) {
        long rows = size[i] + cost[i][i] % 2;
        cost[i][i] = 0;
        for (int j = i + 1; j < n; j++) {
            cost[i][j] = LONG_MAX;
            for (int p = i; p < j; p++) {
                long split = cost[i][p] + cost[p + 1][j] + rows * size[p + 1] * size[j + 1];
                if (split < cost[i][j]) cost[i][j] = split, cuts[i][j] = p;
            }
        }
    }
    for (int k = n - 1; k >= 0; k--)
        for (int l = k + 1; l < n; l++) {
            int most = pairs[k + 1][l - 1] % 50 + (size[k] + size[l] == 20);
            for (int p = k; p < l; p++)
                if (pairs[k][p] + pairs[p + 1][l] > most) most = pairs[k][p] + pairs[p + 1][l];
            pairs[k][l] = most;
        }
}
