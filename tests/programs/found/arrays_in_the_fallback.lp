// Local arrays had no memory when a false guard made the function run in order.
// flags: --allow-serial
// case: n=9 stride=0 x=-9..10 y=0..9 z=0..9
// case: n=300 stride=1 x=-9..10 y=0..9 z=0..9
void arrays_in_the_fallback(int n, int stride, const int x[n], int y[n * stride + 1], int z[3][n + 3]) {
    int doubled[n];
    for (int i = 0; i < n; i++) doubled[i] = 2 * x[i];
    for (int i = 0; i < n; i++) y[i * stride] = doubled[n - 1 - i];

    for (int pass = 0; pass < 3; pass++) {
        int length = n + pass + (x[0] > 0);
        int squares[length];
        for (int i = 0; i < length; i++) squares[i] = i * i;
        for (int i = 0; i < length; i++) z[pass][i] = squares[length - 1 - i];
    }
}
