// Two elements are tested a step, and the count lives in memory.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    count[0] = 0;
    int i;
    for (i = 0; i < n - 1; i += 2) {
        float a = in[i], b = in[i + 1];
        if (a > threshold)
            out[count[0]++] = a;
        if (b > threshold)
            out[count[0]++] = b;
    }
    if (i < n && in[i] > threshold)
        out[count[0]++] = in[i];
}
