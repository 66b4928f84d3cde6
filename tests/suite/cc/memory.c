// Each scene uses data that regions have left on the device in another way. The first argument picks one.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 30000 };
static int fixed[N], *shared;

// Through this pointer, so that each call is a region of its own.
static void mix_cells(int from, int to, int step, int *a) {
    for (int i = from; i < to; i++) // hot
        a[i] = a[i] * 3 % 1009 + step;
}
static void (*mix)(int, int, int, int *) = mix_cells;

static void add_gathered(int n, const int *index, const int *from, int *to) {
    for (int i = 0; i < n; i++) // hot
        to[i] += from[index[i]];
}

static void blend_rows(int rows, int columns, int **from, int **to) {
    for (int r = 1; r < rows; r++) // hot
        for (int c = 0; c < columns; c++) to[r][c] = (to[r][c] + from[r - 1][c]) % 1013;
}

static void checker(int rows, int columns, int colour, int **u) {
    for (int r = 2; r < rows; r++) // hot
        for (int c = 2 + (r + colour) % 2; c < columns; c += 2) u[r][c] += u[r - 1][c] + u[r + 1][c] - u[r][c - 1] - u[r][c + 1];
}

static void show(const int *a, int n) {
    unsigned hash = 0;
    for (int i = 0; i < n; i++) hash = hash * 31 + (hash >> 7) + (unsigned)a[i];
    printf("%u\n", hash);
}

static int *fresh(int n) {
    int *a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = rand() % 1000;
    return a;
}

// Another process's view, which nothing makes current.
static void tell_if_kept(const int *cell) {
    int copy;
    if (process_vm_readv(getpid(), &(struct iovec){&copy, 4}, 1, &(struct iovec){(void *)cell, 4}, 1, 0) < 0) fputs("kept\n", stderr);
}

static void reads_and_writes(void) {
    int *a = fresh(N), on_stack[5000] = {1, 2, 3};
    for (int step = 0; step < 4; step++) {
        mix(0, N, step, a), mix(step * 999, N - 7, 1, fixed), mix(1, 4000, step, on_stack);
        tell_if_kept(a + N / 2), tell_if_kept(fixed + N / 2);
        a[step * 9000] += a[N - 1 - step * 5000] + fixed[20000]++;
    }
    show(a, N), show(fixed, N), show(on_stack, 5000);
}

static void files(void) {
    int *a = fresh(N), *b = fresh(N);
    FILE *file = tmpfile();
    mix(0, N, 1, a), mix(0, N, 2, b);
    printf("%zu\n", fwrite(a, 4, N, file)), fflush(file), rewind(file);
    printf("%zu\n", fread(b, 4, N, file));
    mix(0, N, 3, b), mix(0, N, 3, a);
    printf("%zd\n", pwrite(fileno(file), b, 4 * N, 0));
    printf("%zd\n", preadv(fileno(file), &(struct iovec){a + 9, 2 * N}, 1, 0));
    mix(0, N, 4, a), show(a, N), show(b, N);
}

static void recycling(void) {
    for (int round = 0; round < 3; round++) {
        int *a = calloc(N, 4);
        mix(0, N, round + 1, a);
        a = realloc(a, 8 * N);
        mix(0, N, 5, a), show(a, N), mix(0, N, 6, a);
        free(a);
    }
}

static void at_exit(void) { show(shared, N), mix(0, N, 9, shared), show(shared, N); }

static void processes(void) {
    atexit(at_exit);
    mix(0, N, 1, shared = fresh(N));
    if (!fork()) exit(0);
    wait(NULL);
    mix(0, N, 2, shared);
}

static void *own_quarter(void *number) {
    for (int step = 0; step < 5; step++) {
        mix((int)(long)number * N / 4, ((int)(long)number + 1) * N / 4, step, shared);
        shared[(long)number * N / 4 + step]++;
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    mix(0, N, 1, shared = fresh(N));
    for (long at = 0; at < 4; at++) pthread_create(&all[at], NULL, own_quarter, (void *)at);
    for (int at = 0; at < 4; at++) pthread_join(all[at], NULL);
    show(shared, N);
}

static sigjmp_buf escape;
static void on_fault(int number) { siglongjmp(escape, number); }

static void own_handler(void) {
    mix(0, N, 1, shared = fresh(N));
    printf("%d\n", signal(SIGSEGV, on_fault) == SIG_DFL);
    if (!sigsetjmp(escape, 1)) raise(SIGSEGV);
    mix(0, N, 2, shared), show(shared, N);
}

static void crash(void) {
    mix(0, N, 1, shared = fresh(N));
    *(int *)(long)(shared[0] & 4) = 1;
}

static void indices(void) {
    int *index = fresh(N), *from = fresh(N), *to = fresh(N), far[200000];
    memset(far, 1, sizeof far);
    mix(0, N, 1, to), add_gathered(N, index, from, to);
    // One subscript leaves the guessed length, after the kernel has overwritten what only the device had.
    index[N / 2] = 199999, add_gathered(N, index, far, to);
    index[N / 2] = -5, add_gathered(N, index, from + 5, to);
    tell_if_kept(index + N / 4), add_gathered(N, index, to + 5, to), show(to, N);
}

static void rows(void) {
    int *u[40], *v[40], *scattered[40];
    for (int r = 0; r < 40; r++) u[r] = fresh(600);
    for (int r = 0; r < 40; r++) v[r] = fresh(600);
    for (int r = 0; r < 40; r++) scattered[r] = v[r * 7 % 40];
    for (int step = 0; step < 2; step++) blend_rows(40, 600, u, v), blend_rows(40, 600, v, u), tell_if_kept(u[20]);
    blend_rows(40, 500, u, scattered), blend_rows(40, 600, v, scattered), blend_rows(40, 600, u, u);
    scattered[9] = scattered[30], blend_rows(40, 600, u, scattered), blend_rows(40, 600, v, u);
    int *block = fresh(40 * 600 + 1), *from_one[41];
    for (int r = 1; r <= 40; r++) from_one[r] = block + (r - 1) * 600;
    for (int colour = 0; colour < 2; colour++) checker(40, 600, colour, from_one), tell_if_kept(block + 9000);
    show(block, 40 * 600 + 1);
    for (int r = 0; r < 40; r++) show(u[r], 600), free(u[r]), show(v[r], 600);
}

// The estimate takes the inner loop to run half of the time, so it offloads unasked.
static void rarely_long(int from, int to, int rounds, int *a) {
    for (int i = from; i < to; i++) {
        a[i] += i;
        if (a[i] < 0)
            for (int round = 0; round < rounds; round++) a[i] = a[i] / 3 + round % 7;
    }
}

static void staying(void) {
    void (*volatile call)(int, int, int, int *) = rarely_long;
    unsetenv("LOOPC_OFFLOAD");
    int *a = fresh(N);
    for (int step = 0; step < 5; step++) call(3000, N - 3000, 1000000, a), tell_if_kept(a + N / 2);
    show(a, N);
}

int main(int argc, char **argv) {
    void (*scenes[])(void) = {reads_and_writes, files, recycling, processes, threads, own_handler, crash, indices, rows, staying};
    setvbuf(stdout, NULL, _IONBF, 0);
    scenes[atoi(argv[argc - 1])]();
    return 0;
}
