// Each function needs another part of its arrays on the GPU, or back from it.

void scale(int n, const float *x, float *y, float unused[n]) {
    for (int i = 0; i < n; i++) y[i] = 2 * x[i];
}

void add(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += x[i];
}

void window(int first, int n, const float *x, float *y) {
    for (int i = first + n - 1; i >= first; i--) y[i] = x[i - 1] + x[i + 1];
}

void turn(int n, int m, int pitch, const float x[n][m], float *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            y[j * pitch + i] = 1;
            y[j * pitch + i] += x[i][j];
        }
}

void pick(int n, int is_wanted, const float x[n], float some[n], float all[n]) {
    for (int i = 0; i < n; i++) {
        if (x[i] > 1) some[i] = x[i];
        if (is_wanted) all[i] = x[i];
    }
}

void gather(int n, const int *index, const float *from, float *to) {
    for (int i = 0; i < n; i++) to[i] = from[index[i]];
}

struct tagged { float value; int tag; };

void tag(int n, struct tagged *whole, struct tagged *half) {
    for (int i = 0; i < n; i++) {
        whole[i].tag = i;
        whole[i].value = 1;
        half[i].tag = i;
    }
}
