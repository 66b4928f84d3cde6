// The iteration that returns has its array on the host's side, and the earlier ones have theirs in a kernel.
// flags: --allow-serial
// case: n=40 p=5 stride=0 marks=0..9 out=0..9
// case: n=900 p=70 stride=1 marks=0..300 out=0..9
void array_before_an_exit(int n, int p, int stride, const int marks[n], int out[n * stride + 1]) {
    for (int i = 0; i < n; i++) {
        int row[p + 1];
        for (int j = 0; j <= p; j++) row[j] = marks[i] + j;
        out[i * stride] = row[i % (p + 1)];
        if (marks[i] == 7) return;
    }
}
