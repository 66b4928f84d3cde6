// The pass that counts must leave the atomic updates to the pass that writes.
// case: n=2 in=1..9 keys=0..4 sums=0..9 counts=0..9
// case: n=9000 in=-9..9 keys=0..4 sums=0..9 counts=0..9
void scan_beside_histogram(int n, const int in[n], const int keys[n], int sums[n], int counts[4]) {
    int running = 0;
    for (int i = 0; i < n; i++) {
        running += in[i];
        sums[i] = running;
        counts[keys[i]] += in[i];
    }
}
