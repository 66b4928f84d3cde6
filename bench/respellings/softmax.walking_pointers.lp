// Pointers walk through the rows, with no subscript and no counter.
// case: rows=19 cols=1000 in=-8..8
// case: rows=300 cols=7 in=-8..8
// bench: rows=32768 cols=4096 in=-8..8
// bench: rows=1048576 cols=100 in=-8..8
void softmax(int rows, int cols, const float in[rows * cols], float out[rows * cols]) {
    while (rows--) {
        const float *p, *end = in + cols;
        float top = -INFINITY, sum = 0;
        for (p = in; p < end; p++)
            top = fmaxf(top, *p);
        for (p = in; p < end; p++)
            sum += expf(*p - top);
        for (p = in; p < end;)
            *out++ = expf(*p++ - top) / sum;
        in += cols;
    }
}
