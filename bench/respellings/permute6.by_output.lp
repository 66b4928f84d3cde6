// The volume is written in order, and each coordinate is divided into a brick and a place in it.
// case: BZ=2 BY=3 BX=4 TZ=5 TY=2 TX=7
// case: BZ=3 BY=2 BX=5 TZ=8 TY=8 TX=8
// bench: BZ=64 BY=64 BX=64 TZ=8 TY=8 TX=8
// bench: BZ=50 BY=51 BX=52 TZ=10 TY=10 TX=10
void permute6(int BZ, int BY, int BX, int TZ, int TY, int TX,
              const float bricks[BZ][BY][BX][TZ][TY][TX], float volume[BZ * TZ][BY * TY][BX * TX]) {
    for (int z = 0; z < BZ * TZ; z++)
        for (int y = 0; y < BY * TY; y++)
            for (int x = 0; x < BX * TX; x++)
                volume[z][y][x] = bricks[z / TZ][y / TY][x / TX][z % TZ][y % TY][x % TX];
}
