// The kept elements of a block gather in a small buffer, which is then copied out.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    int kept = 0;
    for (int start = 0; start < n; start += 1024) {
        float staged[1024];
        int filled = 0;
        for (int i = start; i < MIN(start + 1024, n); i++)
            if (in[i] > threshold)
                staged[filled++] = in[i];
        for (int j = 0; j < filled; j++)
            out[kept + j] = staged[j];
        kept += filled;
    }
    count[0] = kept;
}
