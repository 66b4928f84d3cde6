// Pointers that walk, swap, change their type and are compared, inside a function that takes plain arrays.
// case: n=6 m=5 steps=3
// case: n=3 m=4 steps=4
#include <string.h>

static void swap(float **a, float **b) {
    float *t = *a;
    *a = *b;
    *b = t;
}

static const int *largest(const int *begin, const int *end) {
    const int *best = NULL;
    for (const int *p = begin; p != end; ++p)
        if (!best || *p > *best) best = p;
    return best;
}

static int **new_table(int rows, int columns) {
    int **table = malloc(rows * sizeof *table);
    if (table == NULL) return NULL;
    for (int i = 0; i < rows; i++)
        table[i] = calloc(columns, sizeof **table);
    return table;
}

void pointers(int n, int m, int steps, const int A[n][m], int flat[n * m], float u[n], float v[n], float w[n],
              int out[8][n], int B[n][m]) {
    const int *from = &A[0][0];
    int *to = flat + n * m, i, j;
    for (i = n * m; i--;)
        *--to += *from++;
    int (*rows)[m] = (int (*)[m])flat;
    for (i = 0; i < n; i++) {
        const int *row = rows[i], *top = largest(row, row + m);
        out[0][i] = top - row;
        out[1][i] = top[0] + *(*(A + i) + m - 1) + (m - 2)[row];
    }

    float *old = u, *now = v, *next = w;
    for (int t = 0; t < steps; t++) {
        for (i = 0; i < n; i++)
            next[i] = now[(i + 1) % n] - old[i];
        swap(&old, &now), swap(&now, &next);
    }
    for (float *p = now; p < now + n; p = p + 1)
        *p *= 2;
    float *both[2] = {u, v};
    for (int t = 0; t < steps; t++)
        for (i = 0; i < n; i++)
            both[(t + 1) % 2][i] += both[t & 1][n - 1 - i];
    for (i = 0; i < n; i++)
        *(A[i][0] > 50 ? &u[i] : w + i) += 1;

    int **table = new_table(n, m), **shifted = malloc(n * sizeof(int *)), *work = malloc(2 * sizeof(int) * n);
    shifted[0] = flat;
    for (i = 1; i < n; i++)
        shifted[i] = shifted[i - 1] + m;
    for (i = 0; i < n; i++)
        for (j = 1; j < m; j++)
            table[i][j] = shifted[n - 1 - i][j] + table[i][j - 1];
    int *front = work, *back = work + n, *spare;
    memset(work, 1, 2 * n * sizeof *work);
    for (int t = 0; t < steps; t++, spare = front, front = back, back = spare)
        for (i = 0; i < n; i++)
            back[i] = front[n - 1 - i] / 3 + table[i][m - 1];
    memcpy(out[2], front, sizeof out[2]);
    memmove(out[2] + 1, out[2], (n - 1) * sizeof(int));
    for (i = 0; i < n; i++) {
        int *scratch = calloc(m, sizeof(int)), *p;
        for (p = scratch + 1, j = 1; j < m; j++, p++)
            *p = p[-1] + *(const int *)((const char *)flat + (i * m + j) * sizeof(int));
        out[3][i] = *--p;
        out[4][i] = ((unsigned *)scratch)[1] + (p == scratch + m - 1) + 2 * (p >= &scratch[m]);
        free(scratch);
    }
    memcpy(&B[0][0], &A[0][0], (n - 1) * m * sizeof(int));
    memset(B[n - 1], 0xff, (m - 1) * sizeof B[0][0]);
    int x = 1, y = 2, *chosen = steps & 1 ? &x : &y, **indirect = &chosen;
    **indirect += 10;
    out[5][0] = x * 100 + y;
    for (const char *c = "a text"; *c; c++)
        out[6][0] += *c;
    free(work);
}
