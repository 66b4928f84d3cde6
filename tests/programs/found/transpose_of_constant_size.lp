// The tile is as wide as a row, which is a constant that does not divide the threads of a block.
// case: in=0..99 out=0..9
void transpose_of_constant_size(const int in[5][346], int out[346][8][5]) {
    for (int i = 0; i < 346; i++)
        for (int j = 0; j < 8; j++)
            for (int k = 0; k < 5; k++)
                out[i][j][k] = in[k][i] * 2;
}
