// Image processing: a histogram in a local array, its running sum, and a lookup through it.
// parallel: i v
// case: n=70001 image=0..200
void equalize(int n, uint8_t image[n]) {
    int counts[256] = {0};
    for (int i = 0; i < n; i++)
        counts[image[i]]++;
    for (int v = 1; v < 256; v++)
        counts[v] += counts[v - 1];
    for (int i = 0; i < n; i++)
        image[i] = (uint8_t)(255.0 * counts[image[i]] / n);
}
