// A distance matrix of doubles.
// parallel: i j k
// case: n=45 m=39 d=21
// bench: n=3001 m=2999 d=131
#include <math.h>

void city_blocks(int n, int m, int d, const double a[n][d], const double b[m][d], double distance[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            distance[i][j] = 0;
            for (int k = 0; k < d; k++)
                distance[i][j] += fabs(a[i][k] - b[j][k]);
        }
}
