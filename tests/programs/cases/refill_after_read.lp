// In a time loop, the second nest overwrites what the first has read, and needs nothing that the first has written.
// case: steps=3 n=700 signal=0..9 total=0..9
// case: steps=2 n=9000 signal=0..9 total=0..9
// parallel: i
// serial: t
void refill_after_read(int steps, int n, int signal[n], int total[n]) {
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            total[i] = 2 * total[i] + signal[n - 1 - i];
        for (int i = 0; i < n; i++)
            signal[i] = (i + t) % 7 + 10;
    }
}
