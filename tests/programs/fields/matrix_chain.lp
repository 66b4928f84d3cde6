// Dynamic programming: the cheapest way to multiply a chain of matrices, by the length of the stretch.
// parallel: i k
// serial: length
// case: n=45 size=2..30
void matrix_chain(int n, const int size[n + 1], long cost[n][n], int cut[n][n]) {
    for (int i = 0; i < n; i++)
        cost[i][i] = 0;
    for (int length = 2; length <= n; length++)
        for (int i = 0; i + length <= n; i++) {
            int j = i + length - 1;
            cost[i][j] = LONG_MAX;
            for (int k = i; k < j; k++) {
                long tried = cost[i][k] + cost[k + 1][j] + (long)size[i] * size[k + 1] * size[j + 1];
                if (tried < cost[i][j]) {
                    cost[i][j] = tried;
                    cut[i][j] = k;
                }
            }
        }
}
