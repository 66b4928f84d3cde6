// Every element is stored, and the counter moves only past those that are kept.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    int kept = 0;
    for (int i = 0; i < n; i++) {
        out[kept] = in[i];
        kept += in[i] > threshold;
    }
    count[0] = kept;
}
