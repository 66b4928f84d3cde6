// An inner loop skips what is rejected, and a test leaves at the end.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    int kept = 0, i = 0;
    while (i < n) {
        while (i < n && !(in[i] > threshold))
            i++;
        if (i == n)
            break;
        out[kept++] = in[i++];
    }
    count[0] = kept;
}
