// What the caller's structs, tables and variables become.
typedef struct { float x, y; char kind; double weight; } point;
typedef struct { int n, sizes[2]; float *now, *next; const point *points; } state;
int total;
static float scale = 2, table[4];

void f(state *s, const int *count, float **rows, const float *bias, double _Complex z, _Float16 *h) {
    assert(s->n > 0);
    for (int i = 0; i < *count; i++) {
        s->next[i] = scale * s->points[i].y + (s->points[i].kind ? rows[i][s->sizes[1]] : table[i & 3]);
        if (bias) s->next[i] += bias[i] * __imag__ z;
    }
    float *old = s->now;
    s->now = s->next, s->next = old;
    total += s->n++;
}

void span(const short *begin, const short *end, void *out) {
    for (short *to = out; begin != end; begin++)
        *to++ = *begin;
}
