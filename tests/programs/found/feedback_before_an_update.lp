// An update that depends on a running value is no scan, also when a plain update follows it.
// flags: --allow-serial
// case: n=90 x=0..10 trail=0..9 ends=0..9
void feedback_before_an_update(int n, const int x[n], int trail[3][n], int ends[4]) {
    float tested = 1;
    for (int i = 0; i < n; i++) {
        if (tested < 40) tested += 1;
        tested += 1;
    }

    int copied = 0;
    for (int i = 0; i < n; i++) {
        int parity = copied & 1;
        copied += parity;
        copied += x[i];
        trail[0][i] = copied;
    }

    int first = 0, second = 0;
    for (int i = 0; i < n; i++) {
        first += x[i];
        second += first;
        second += 1;
        trail[1][i] = second;
    }

    int peak = 0;
    for (int i = 0; i < n; i++) {
        int above = peak % 3 + x[i];
        if (above > peak) peak = above;
        peak = x[i] > peak ? x[i] : peak;
        trail[2][i] = peak;
    }
    ends[0] = tested, ends[1] = copied, ends[2] = first + second, ends[3] = peak;
}
