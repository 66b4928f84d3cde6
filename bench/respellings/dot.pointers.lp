// Two pointers walk four elements a step, up to an end pointer.
// case: n=100003 x=0..1 y=0..1
// case: n=0
// bench: n=268435456 x=0..1 y=0..1
void dot(int n, const float x[n], const float y[n], float result[1]) {
    const float *p = x, *q = y, *end = x + n;
    float s0 = 0, s1 = 0;
    while (end - p >= 4) {
        s0 += p[0] * q[0] + p[1] * q[1];
        s1 += p[2] * q[2] + p[3] * q[3];
        p += 4;
        q += 4;
    }
    while (p < end)
        s0 += *p++ * *q++;
    *result = s0 + s1;
}
