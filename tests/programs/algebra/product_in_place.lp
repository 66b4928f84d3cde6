// A triangular product that overwrites its operand, and one whose reads fall behind its stores.
// parallel: i j
// serial: row
// case: m=70 n=37 A=-2..3 B=-9..10 C=0..9
// case: m=1 n=3 A=-2..3 B=-9..10 C=0..9
// case: m=4 n=0 A=-2..3 B=-9..10 C=0..9
void product_in_place(int m, int n, const int A[m][m], long B[m][n], unsigned C[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            for (int k = i + 1; k < m; k++) B[i][j] += A[k][i] * B[k][j];
            B[i][j] = 3 * B[i][j];
        }
    for (int row = 0; row < m; row++)
        for (int column = 0; column < n; column++) {
            for (int k = 0; k < row; k++) C[row][column] += A[k][row] * C[k][column];
            C[row][column] = 3 * C[row][column];
        }
}
