// The lower triangle of a product of a matrix with its transpose.
// parallel: i j k
// case: n=21 d=9
// bench: n=6007 d=1021
void lower_gram(int n, int d, const float X[n][d], float gram[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            gram[i][j] = 0;
            if (j <= i)
                for (int k = 0; k < d; k++)
                    gram[i][j] += X[i][k] * X[j][k];
        }
}
