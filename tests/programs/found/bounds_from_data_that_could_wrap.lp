// No condition on the arguments can secure these loops, so none may be asked for.
// case: n=70 narrow=1..9 wide=1..9 plain=1..9 out=0..9
void bounds_from_data_that_could_wrap(int n, const unsigned narrow[n], const size_t wide[n], const int plain[n], int out[n]) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (unsigned k = 0; k < narrow[i] + 1; k++) sum += k;
        for (unsigned k = 0; k <= narrow[i]; k += 2) sum += 3 * k;
        for (size_t k = 0; k < wide[i] - 1; k++) sum += 5 * k;
        for (size_t k = wide[i]; k < wide[n - 1 - i]; k++) sum += plain[k];
        for (short k = 0; k < plain[i]; k++) sum += 7 * k;
        for (int k = 0; k < 100; k += plain[i]) {
            sum += k;
            if (sum > 500) break;
        }
        out[i] = sum;
    }
}
