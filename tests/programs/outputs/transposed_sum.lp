// A transposition that also sums what it moves.
// parallel: i j
// case: n=200 m=132 in=-50..50
// case: n=7 m=300 in=-50..50
// case: n=0 m=3
void transposed_sum(int n, int m, const int in[n][m], int out[m][n], long total[1]) {
    long sum = 7;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            out[j][i] = in[i][j];
            sum += in[i][j];
        }
    total[0] = sum;
}
