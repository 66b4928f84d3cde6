// A prefix sum of longs.
// parallel: i
// case: n=20011
// bench: n=100000007
void running_total(int n, const long in[n], long out[n]) {
    long total = 0;
    for (int i = 0; i < n; i++) {
        total += in[i];
        out[i] = total;
    }
}
