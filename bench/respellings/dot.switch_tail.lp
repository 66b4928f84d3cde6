// Unrolled four times, with a switch that falls through for the remainder.
// case: n=100003 x=0..1 y=0..1
// case: n=0
// bench: n=268435456 x=0..1 y=0..1
void dot(int n, const float x[n], const float y[n], float result[1]) {
    float s = 0;
    int i = 0;
    for (int groups = n >> 2; groups > 0; groups--, i += 4)
        s += x[i] * y[i] + x[i + 1] * y[i + 1] + x[i + 2] * y[i + 2] + x[i + 3] * y[i + 3];
    switch (n & 3) {
    case 3:
        s += x[i + 2] * y[i + 2];
    case 2:
        s += x[i + 1] * y[i + 1];
    case 1:
        s += x[i] * y[i];
    }
    result[0] = s;
}
