// Pointers of unknown length, whose element types have two spellings.
void pointers(int n, const int *keys, const char *weights, long *totals, long *picked) {
    for (int i = 0; i < n; i++)
        totals[keys[i]] += weights[i];
    for (int i = 0; i < n; i++)
        picked[i] = totals[keys[i]];
}
