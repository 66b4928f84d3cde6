// Voxels over time: a per-frame gain and a background shared by all frames.
void voxels(int T, int X, int Y, int Z, const float gain[T], const float background[X][Y][Z],
            const float in[T][X][Y][Z], float out[T][X][Y][Z]) {
    for (int t = 0; t < T; t++)
        for (int x = 0; x < X; x++)
            for (int y = 0; y < Y; y++)
                for (int z = 0; z < Z; z++)
                    out[t][x][y][z] = gain[t] * in[t][x][y][z] - background[x][y][z];
}
