// Scratch arrays of which only the start is used. `near` is read wherever the data says, and only what the iteration has
// stored can be there. `kept` also holds what an earlier iteration stored behind that part.
// case: n=0 k=1 pitch=1
// case: n=300 k=1 pitch=4
// case: n=500 k=13 pitch=13
// case: n=70 k=9 pitch=2
// parallel: i r
// serial: s
void roomy_scratch(int n, int k, int pitch, const int in[n], const int centre[k], int best[n], int last[n], int sums[n]) {
    int near[2048];
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < k; j++) near[j] = (in[i] - centre[j]) % 50;
        int least = 0;
        for (int j = 1; j < k; j++)
            if (near[j] < near[least]) least = j;
        best[i] = least;
    }
    int kept[2048];
    for (int s = 0; s < n; s++) {
        for (int j = 0; j < k; j++) kept[j] = in[s] % 50 + j;
        last[s] = kept[s > 0 && in[s] & 1 ? k : 0];
        kept[k] = s;
    }
    // The rows overlap where the pitch is too small.
    int rows[n * pitch + k];
    for (int r = 0; r < n; r++) {
        int sum = 0;
        for (int j = 0; j < k; j++) {
            rows[r * pitch + j] = in[r] % 9 + j;
            sum += rows[r * pitch + j] * rows[r * pitch + j / 2];
        }
        sums[r] = sum;
    }
}
