// Counters that meet, loops that test last, signs that alternate, and partners that differ in one bit.
// parallel: i left low do term pair row
// case: n=1 text=0..2
// case: n=2 text=0..1
// case: n=1001 text=0..1
// case: n=640 text=0..200
void both_ends(int n, int text[n], int copy[n], int pairs[8 * n], int planes[2][n], long results[5]) {
    int mirrored = 1, i, j;
    for (i = 0, j = n - 1; i < j; i++, j--)
        if (text[i] != text[j]) {
            mirrored = 0;
            break;
        }
    results[0] = mirrored;
    results[1] = i * 10000 + j;

    for (size_t left = 0, right = n - 1; left < right; left++, right--) {
        int kept = text[left];
        text[left] = text[right];
        text[right] = kept;
    }

    int low, high;
    for (low = 0, high = n - 1; high >= low; low += 2, high -= 3) copy[low] = text[high];
    results[2] = low * 10000 + high;

    int at = 0;
    do copy[at] += at;
    while (++at < n - 5);
    results[3] = at;

    long series = 0;
    int sign = 1;
    for (int term = 0; term < n; term++) {
        series += sign * text[term];
        sign = -sign;
    }
    results[4] = 2 * series + sign;

    for (int pair = 0; pair < 8 * n; pair++)
        if (!(pair & 4)) {
            int a = pairs[pair] % 100, b = pairs[pair ^ 4] % 100;
            pairs[pair] = a + b;
            pairs[pair | 4] = a - b;
        }

    int now = 0;
    for (int step = 0; step < 3; step++) {
        for (int row = 1; row < n - 1; row++) planes[now ^ 1][row] = planes[now][row - 1] / 2 - planes[now][row + 1] / 3;
        now ^= 1;
    }
}
