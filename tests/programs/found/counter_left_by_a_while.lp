// The second loop starts where the first one left their counter, and must not read that start again as it runs.
// case: n=100 A=0..9
// case: n=1 A=0..9
void counter_left_by_a_while(int n, int A[n]) {
    int i = 1;
    while (i * 3 < n)
        i *= 2;
    while (i < n) {
        A[i] += i;
        i++;
    }
}
