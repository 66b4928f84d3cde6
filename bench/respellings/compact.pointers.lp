// Pointers walk both arrays.
// case: n=100003 threshold=0
// case: n=5000 threshold=2
// bench: n=268435456 threshold=0
void compact(int n, float threshold, const float in[n], float out[n], int count[1]) {
    float *to = out;
    for (const float *from = in; from != in + n; from++)
        if (*from > threshold)
            *to++ = *from;
    *count = to - out;
}
