// The products go into an array, which a helper adds up.
// case: n=100003 x=0..1 y=0..1
// case: n=0
// bench: n=268435456 x=0..1 y=0..1
static float total(int n, const float v[]) {
    float sum = 0;
    while (n--)
        sum += v[n];
    return sum;
}

void dot(int n, const float x[n], const float y[n], float result[1]) {
    float products[n + 1];
    for (int i = 0; i < n; i++)
        products[i] = x[i] * y[i];
    result[0] = total(n, products);
}
