// Each frame is scaled in one pass, and loses its background in a second.
// case: T=3 X=5 Y=7 Z=8
// case: T=2 X=33 Y=1 Z=67
// case: T=66000 X=1 Y=2 Z=3
// bench: T=64 X=128 Y=128 Z=128
// bench: T=100 X=101 Y=103 Z=107
// bench: T=4000000 X=3 Y=3 Z=3
void voxels(int T, int X, int Y, int Z, const float gain[T], const float background[X][Y][Z],
            const float in[T][X][Y][Z], float out[T][X][Y][Z]) {
    for (int t = 0; t < T; t++) {
        const float g = gain[t];
        for (int x = 0; x < X; x++)
            for (int y = 0; y < Y; y++)
                for (int z = 0; z < Z; z++)
                    out[t][x][y][z] = g * in[t][x][y][z];
        for (int x = 0; x < X; x++)
            for (int y = 0; y < Y; y++)
                for (int z = 0; z < Z; z++)
                    out[t][x][y][z] -= background[x][y][z];
    }
}
