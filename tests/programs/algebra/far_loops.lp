// Loops at the very ends of 64 bits.
// parallel: i j k m
// case: n=700 low=-9223372036854775808 high=-9223372036854775108
// case: n=700 low=9223372036854775000 high=9223372036854775700
// case: n=0 low=9223372036854775807 high=-9223372036854775808
void far_loops(int n, long low, long high, long out[n], long again[n], long fixed[n], long total[1]) {
    for (long i = low; i < high; i++)
        out[i - low] = i;
    for (long j = low; j < low + n; j++)
        again[j - low] = j ^ 5;
    for (long k = LONG_MIN; k < LONG_MIN + n; k++)
        fixed[k - LONG_MIN] = k;
    long sum = 0;
    for (long m = high; m > low; m -= 7)
        sum += m & 255;
    total[0] = sum;
}
