// The greatest short of each column.
// parallel: i j
// case: rows=301 cols=47 samples=-30000..30000
// bench: rows=150001 cols=2999 samples=-30000..30000
void column_peaks(int rows, int cols, const short samples[rows][cols], short peaks[cols]) {
    for (int j = 0; j < cols; j++) {
        short peak = -32768;
        for (int i = 0; i < rows; i++)
            if (samples[i][j] > peak) peak = samples[i][j];
        peaks[j] = peak;
    }
}
