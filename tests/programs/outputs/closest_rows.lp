// The first pair of rows at the least distance, among many ties, which tiles visit out of order.
// parallel: i j d
// case: n=300 m=290 dim=6 a=0..3 b=0..3
// case: n=140 m=131 dim=20 a=0..2 b=0..2
// case: n=0 m=5 dim=3
void closest_rows(int n, int m, int dim, const int a[n][dim], const int b[m][dim], int best[3]) {
    int least = 1000, row = -1, column = -1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            int distance = 0;
            for (int d = 0; d < dim; d++)
                distance += (a[i][d] - b[j][d]) * (a[i][d] - b[j][d]);
            if (distance < least) {
                least = distance;
                row = i;
                column = j;
            }
        }
    best[0] = least;
    best[1] = row;
    best[2] = column;
}
