// A sum over the rows' results, of which some come from pieces. The last offsets do not ascend.
// parallel: row at
// case: rows=300 total=12000 start=sorted:0..12001 column=0..300 value=-9..9 x=-9..9
// case: rows=5 total=12000 start=sorted:0..12001 column=0..5 value=-9..9 x=-9..9
// case: rows=9 total=9000 start=0..9001 column=0..9 value=-9..9 x=-9..9
void ragged_energy(int rows, int total, const int start[rows + 1], const int column[total], const int value[total],
                   const int x[rows], int y[rows], long energy[1]) {
    long sum = 0;
    for (int row = 0; row < rows; row++) {
        y[row] = 1;
        for (int at = start[row]; at < start[row + 1]; at++) {
            int other = column[at];
            y[row] += value[at] * x[other];
        }
        sum += y[row] * x[row];
    }
    energy[0] = sum;
}
