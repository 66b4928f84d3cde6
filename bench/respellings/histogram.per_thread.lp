// Each of eight threads would count its share of the keys in a table of its own, and then add that in.
// case: n=100003 bins=256 keys=0..256
// case: n=50000 bins=70000 keys=0..70000
// bench: n=268435456 bins=256 keys=0..256
#define THREADS 8
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void histogram(int n, int bins, const int keys[n], int counts[bins]) {
    for (int b = 0; b < bins; b++)
        counts[b] = 0;
    int share = (n + THREADS - 1) / THREADS;
    for (int t = 0; t < THREADS; t++) {
        int own[bins];
        for (int b = 0; b < bins; b++)
            own[b] = 0;
        int end = MIN((t + 1) * share, n);
        for (int i = t * share; i < end; i++)
            own[keys[i]]++;
        for (int b = 0; b < bins; b++)
            counts[b] += own[b];
    }
}
