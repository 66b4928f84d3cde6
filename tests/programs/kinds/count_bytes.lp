// A histogram of bytes, with 64-bit counts.
// parallel: i v
// case: n=70001 text=0..256
// bench: n=1000000007 text=0..256
void count_bytes(long n, const unsigned char text[n], long counts[256]) {
    for (int v = 0; v < 256; v++)
        counts[v] = 0;
    for (long i = 0; i < n; i++)
        counts[text[i]]++;
}
