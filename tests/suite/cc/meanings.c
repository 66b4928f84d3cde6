// Loops whose meaning depends on what is around them.
#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 500 };
struct span { int count, *cells; };
int scale = 3, n = 2;
static volatile int ticks;

static void show(const char *name, const int *a, int count) {
    unsigned hash = 0;
    for (int i = 0; i < count; i++) hash = hash * 31 + (hash >> 7) + (unsigned)a[i];
    printf("%s %u\n", name, hash);
}

static int times_global(int x) { return x * n; }
static int counted(int x) { static int calls; return x + calls++; }
__attribute__((weak)) int replaceable(int x) { return x; }

// The global and the field may be among the cells.
static void add_scale(struct span *span) {
    for (int i = 0; i < span->count; i++) span->cells[i] += scale; // hot
}

static int left_behind(register int n, int *a, int *b) {
    int i, last = -1, *from = a, *to = b;
    for (int step = 0; step < 3; step++) {
        for (i = 0; i < n; i++) last = to[i] = times_global(from[i]) % 97 + step; // hot
        int *was = from;
        from = to, to = was;
    }
    printf("%d %d %d at line %d of %s\n", i, last, from == b, __LINE__, __func__);
    return to[0];
}

static void resized(int width, int *flat) {
    int (*grid)[width] = (int (*)[width])flat;
    printf("%d\n", width /= 2);
    for (int r = 0; r < 10; r++) // hot
        for (int c = 0; c < width; c++) grid[r][c] += r * c;
}

static void optional(const struct span *span, int count, int *a) {
    for (int i = 0; i < count; i++) a[i] += count > N ? span->count : 1; // hot
}

static void unused_rows(int count, int width, int rows[][width + 1], int *a) {
    for (int i = 0; i < count; i++) a[i] += ((void)rows[0][0], i); // hot
}

static void logarithms(int count, const int *a, double *out) {
    for (int i = 0; i < count; i++) out[i] = log(a[i] - 50); // cold
}

static void thirds(int count, const int *a, float *out) {
    for (int i = 0; i < count; i++) out[i] = a[i] / 3.0f; // hot
}

static void checked(int count, int *a) {
    for (int i = 0; i < count; i++) { // cold
        assert(a[i] >= 0);
        a[i]++;
    }
}

int main(int argc, char **argv) {
    int a[N], b[N];
    double logs[N];
    float parts[N];
    (void)argv;
    for (int i = 0; i < N; i++) a[i] = b[i] = i * 7 % 100; // hot
    struct span all = {N, a}, global = {1, &scale}, own = {1, &own.count};
    scale = -1, add_scale(&own), scale = 3, add_scale(&all), add_scale(&global);
    printf("%d %d %d\n", scale, own.count, left_behind(N, a, b));
    resized(50, a), optional(NULL, N, a), checked(N, a), show("a", a, N);
    for (int i = 0; i < N; i++) a[i] = counted(b[i]); // cold
    for (int i = 0; i < N; i++) b[i] += replaceable(i); // cold
    for (int i = 0; i < N; i++) b[i] += ticks; // cold
    switch (argc) {
    case 1:
        for (int i = 0; i < N; i++) a[i] += b[N - 1 - i]; // hot
        /* fall through */
    default:
        if (argc > 5)
            for (int i = 0; i < N; i++) a[i] = 0;
        else
            for (int i = 0; i < N; i++) b[i] ^= a[i]; // hot
    }
    show("a", a, N), show("b", b, N);
    unused_rows(N, argc, (void *)b, a);
    int channels[64];
    for (int i = 0; i < argc; i++) channels[i] = a[i] + 1; // cold
    show("channels", channels, argc);
    for (int i = 0; i < 64; i++) channels[i] = a[i] * b[i] % 7 + a[i] / (b[i] + 1); // cold
    show("block", channels, 64);
    errno = 0;
    logarithms(N, a, logs);
    printf("%d\n", errno != 0);
    thirds(N, a, parts), show("nearest", (int *)(void *)parts, N);
    fesetround(FE_UPWARD), thirds(N, a, parts), show("upward", (int *)(void *)parts, N);
    return 3;
}
