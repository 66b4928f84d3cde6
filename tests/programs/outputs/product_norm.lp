// A product whose epilogue also sums the squares of its results, and counts the negative ones.
// parallel: i j k
// case: M=150 N=140 K=260 A=whole:-3..4 B=whole:-3..4
// case: M=33 N=20 K=7 A=whole:-3..4 B=whole:-3..4
// case: M=3 N=2 K=0
void product_norm(int M, int N, int K, const float A[M][K], const float B[K][N], float C[M][N], double norm[1],
                  int negative[1]) {
    double squares = 0;
    int count = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int k = 0; k < K; k++)
                sum += A[i][k] * B[k][j];
            C[i][j] = sum;
            squares += sum * sum;
            count += sum < 0;
        }
    norm[0] = squares;
    negative[0] = count;
}
