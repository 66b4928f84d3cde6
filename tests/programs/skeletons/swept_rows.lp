// Recurrences along each row, forwards and backwards, through a private array and with neighbours on both sides.
// parallel: plane row
// case: planes=2 rows=21 n=75 gain=-9..9 signal=-99..99 mark=0..9
// case: planes=1 rows=3 n=16 gain=-9..9 signal=-99..99 mark=0..9
// case: planes=3 rows=3 n=2 gain=-9..9 signal=-99..99 mark=0..9
void swept_rows(int planes, int rows, int n, const short gain[planes][rows][n], long signal[planes][rows][n],
                int mark[planes][rows][n], long loudest[1]) {
    long top = 0;
    for (int plane = 0; plane < planes; plane++)
        for (int row = 0; row < rows; row++) {
            int level[n];
            level[0] = level[1] = 1;
            for (int i = 2; i < n; i++) {
                int before = i + 1 < n ? gain[plane][row][i + 1] : 0;
                level[i] = (level[i - 1] * level[i - 2] + gain[plane][row][i] + before) % 101;
                signal[plane][row][i] = (signal[plane][row][i] * signal[plane][row][i - 2] + level[i]) % 97;
            }
            for (int pass = 0; pass < planes; pass++)
                for (int i = n - 2; i >= 1; i--) {
                    mark[plane][row][i] = (mark[plane][row][i + 1] * level[n - 1 - i] + mark[plane][row][i - 1]) % 89;
                    if (mark[plane][row][i] > top) top = mark[plane][row][i];
                }
        }
    loudest[0] = top;
}
