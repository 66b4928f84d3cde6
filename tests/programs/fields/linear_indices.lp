// Loops that were linearized by hand for another compiler, and a rotation.
// parallel: t u i
// case: d=3 h=4 w=5 shift=2
// case: d=33 h=1 w=70 shift=0
// case: d=0 h=4 w=5 shift=9
void linear_indices(int d, int h, size_t w, int shift, const float in[d * h * w], float reversed[w][h][d],
                    float again[d * h * w], float rotated[d]) {
    for (size_t t = 0; t < d * h * w; t++) {
        size_t z = t / (h * w), rest = t % (h * w);
        reversed[rest % w][rest / w][z] = in[t];
    }
    for (int u = 0; u < d * h; u++)
        again[u % h * d + u / h] = in[u];
    for (int i = 0; i < d; i++)
        rotated[(i + shift) % d] = in[i];
}
