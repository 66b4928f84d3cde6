// Iterations that append nothing still update their cell, once.
// case: n=3 capacity=2 in=-9..9 columns=0..9 list=0..9
// case: n=70 capacity=900 in=-9..9 columns=0..9 list=0..9
void append_beside_shared_cells(int n, int capacity, const int in[n][n], int columns[n], int list[capacity]) {
    int count = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            columns[j] -= in[i][j];
            if (count < capacity && j == 2) list[count++] = in[i][j];
        }
}
