// Packing and unpacking with a running position, in the mixed integer types that such code has.
// parallel: i j k a b c x y
// case: n=5 m=7 p=3
// case: n=40 m=0 p=3
void running_positions(unsigned n, int m, size_t p, const float in[n][m][p], float first[n * m * p],
                       float second[n * m * p], float third[n * m]) {
    size_t at = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (size_t k = 0; k < p; k++)
                first[at++] = in[i][j][k];
    int place = 0;
    for (size_t c = 0; c < p; c++)
        for (unsigned a = 0; a < n; a++)
            for (int b = 0; b < m; b++)
                second[place++] = in[a][b][c];
    unsigned next = 0;
    for (int y = 0; y < m; y++)
        for (unsigned x = 0; x < n; x++)
            third[next++] = in[x][y][0];
}
