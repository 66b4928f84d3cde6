// A work row that every iteration reuses, and fills by a recurrence. In the second nest a value passes to the next row.
// parallel: r
// serial: s
// case: rows=37 n=45 x=-9..10
void recurrence_in_reused_row(int rows, int n, const int x[rows][n], int out[rows][n], int late[rows]) {
    int work[n], kept[n];
    for (int r = 0; r < rows; r++) {
        work[0] = x[r][0];
        for (int i = 1; i < n; i++) work[i] = (work[i - 1] * work[i - 1] + x[r][i]) % 17;
        for (int i = 0; i < n; i++) out[r][i] = work[n - 1 - i];
    }
    for (int i = 0; i < n; i++) kept[i] = 0;
    for (int s = 0; s < rows; s++) {
        for (int i = 1; i < n; i++) kept[i - 1] = (kept[i] * kept[i] + x[s][i]) % 17;
        late[s] = kept[0];
    }
}
