// A transpose of doubles that moves all three axes.
// parallel: i j k
// case: X=37 Y=5 Z=41
// bench: X=411 Y=397 Z=509
void reverse_axes(int X, int Y, int Z, const double in[X][Y][Z], double out[Z][Y][X]) {
    for (int i = 0; i < X; i++)
        for (int j = 0; j < Y; j++)
            for (int k = 0; k < Z; k++)
                out[k][j][i] = in[i][j][k];
}
