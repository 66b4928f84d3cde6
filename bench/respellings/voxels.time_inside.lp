// Each voxel's background is loaded once, and the frames are walked in blocks inside.
// case: T=3 X=5 Y=7 Z=8
// case: T=2 X=33 Y=1 Z=67
// case: T=66000 X=1 Y=2 Z=3
// bench: T=64 X=128 Y=128 Z=128
// bench: T=100 X=101 Y=103 Z=107
// bench: T=4000000 X=3 Y=3 Z=3
void voxels(int T, int X, int Y, int Z, const float gain[T], const float background[X][Y][Z],
            const float in[T][X][Y][Z], float out[T][X][Y][Z]) {
    for (int t0 = 0; t0 < T; t0 += 8)
        for (int x = 0; x < X; x++)
            for (int y = 0; y < Y; y++)
                for (int z = 0; z < Z; z++) {
                    float base = background[x][y][z];
                    for (int t = t0; t < t0 + 8; t++) {
                        if (t == T)
                            break;
                        out[t][x][y][z] = gain[t] * in[t][x][y][z] - base;
                    }
                }
}
