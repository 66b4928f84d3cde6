// Counts keys. The subscript depends on the data, so the kernel tests it.
void histogram(int n, int bins, const int keys[n], int counts[bins]) {
    for (int b = 0; b < bins; b++)
        counts[b] = 0;
    for (int i = 0; i < n; i++)
        counts[keys[i]]++;
}
