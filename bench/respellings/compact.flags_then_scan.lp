// Three passes: flags, their running sum, and the moves.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    int keep[n], place[n];
    for (int i = 0; i < n; i++)
        keep[i] = in[i] > threshold;
    int total = 0;
    for (int i = 0; i < n; i++) {
        place[i] = total;
        total += keep[i];
    }
    for (int i = 0; i < n; i++)
        if (keep[i])
            out[place[i]] = in[i];
    count[0] = total;
}
