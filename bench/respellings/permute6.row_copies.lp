// A helper copies each row of a brick, in the order of the volume.
// case: BZ=2 BY=3 BX=4 TZ=5 TY=2 TX=7
// case: BZ=3 BY=2 BX=5 TZ=8 TY=8 TX=8
// bench: BZ=64 BY=64 BX=64 TZ=8 TY=8 TX=8
// bench: BZ=50 BY=51 BX=52 TZ=10 TY=10 TX=10
static void copy(int n, const float from[], float to[]) {
    int e = 0;
    for (; e + 1 < n; e += 2) {
        to[e] = from[e];
        to[e + 1] = from[e + 1];
    }
    if (n % 2)
        to[n - 1] = from[n - 1];
}

void permute6(int BZ, int BY, int BX, int TZ, int TY, int TX,
              const float bricks[BZ][BY][BX][TZ][TY][TX], float volume[BZ * TZ][BY * TY][BX * TX]) {
    for (int bz = 0; bz < BZ; bz++)
        for (int tz = 0; tz < TZ; tz++)
            for (int by = 0; by < BY; by++)
                for (int ty = 0; ty < TY; ty++) {
                    int x = 0;
                    for (int bx = 0; bx < BX; bx++, x += TX)
                        copy(TX, bricks[bz][by][bx][tz][ty], &volume[bz * TZ + tz][by * TY + ty][x]);
                }
}
