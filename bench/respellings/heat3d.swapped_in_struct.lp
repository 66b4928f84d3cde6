// A seven-point stencil that swaps two pointers in a struct after each sweep.
// parallel: i j k
// case: steps=3 n=19
// bench: steps=2 n=512
// bench: steps=500 n=64
struct grid {
    int n;
    float *now, *next;
};

#define AT(field, i, j, k) g->field[((i) * g->n + (j)) * g->n + (k)]

static void sweep(struct grid *g) {
    for (int i = 1; i < g->n - 1; i++)
        for (int j = 1; j < g->n - 1; j++)
            for (int k = 1; k < g->n - 1; k++)
                AT(next, i, j, k) = 0.4f * AT(now, i, j, k) +
                                    0.1f * (AT(now, i - 1, j, k) + AT(now, i + 1, j, k) + AT(now, i, j - 1, k) +
                                            AT(now, i, j + 1, k) + AT(now, i, j, k - 1) + AT(now, i, j, k + 1));
    float *old = g->now;
    g->now = g->next;
    g->next = old;
}

void heat3d(int steps, int n, float u[n * n * n], float v[n * n * n]) {
    struct grid g = {n, u, v};
    for (int t = 0; t < 2 * steps; t++)
        sweep(&g);
}
