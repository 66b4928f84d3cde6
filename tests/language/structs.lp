// Structs and complex numbers as values, in local arrays and tables, and laid over plain arrays.
// case: n=5
#include <complex.h>
#include <string.h>

typedef struct { float x, y, z; } vec3;
struct body {
    char tag;
    vec3 at;
    double mass;
    struct { short low, high; };
    int counts[3];
    const float *source;
};
struct padded { char a; double b; short c[3]; unsigned flag : 1, more : 9; union { int i; char c[5]; } u; };
struct wide { char a; int b __attribute__((aligned(16))); };

static const struct { int weight; vec3 direction; } STENCIL[] = {{1, {1, 0, 0}}, 2, 0, 1, 0, {.direction.z = 3, .weight = 4}};

static vec3 add(vec3 a, vec3 b) { return (vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }

static vec3 turned(vec3 a, int times) {
    if (times == 0) return a;
    while (times--) a = (vec3){a.y, a.z, a.x};
    return a;
}

static void grow(struct body *b, int by) { b->mass *= by, b->counts[by % 3]++, (*b).high -= by; }

void structs(int n, float xyz[n][3], const float extra[n], double out[n][12], float z[2 * n], double w[n][16], int sizes[6]) {
    vec3 *points = (vec3 *)xyz, sum = {0};
    struct { int key; vec3 value; } sorted[n], moving;
    for (int i = 0; i < n; i++) {
        struct body b = {'a', points[i], 1.5, {1, 2}, {[1] = 7}, extra}, copy;
        grow(&b, i);
        copy = b;
        copy.at = add(turned(b.at, i), STENCIL[i % 3].direction);
        sum = add(sum, i % 2 ? copy.at : b.at);
        out[i][0] = copy.at.x + 2 * copy.at.y + 3 * (&copy.at.x)[0] + sum.z;
        out[i][1] = copy.mass + copy.tag + copy.low * copy.high + copy.counts[1] + copy.source[i];
        points[i] = turned(points[i], STENCIL[i % 3].weight);
        sorted[i].key = i * 7 % n, sorted[i].value = sum;
    }
    for (int i = 1; i < n; i++)
        for (int j = i; j > 0 && sorted[j - 1].key > sorted[j].key; j--)
            moving = sorted[j], sorted[j] = sorted[j - 1], sorted[j - 1] = moving;
    for (int i = 0; i < n; i++)
        out[i][2] = ((const float *)&sum)[i % 3] + sorted[i].value.y;

    float complex *signal = (float complex *)z;
    for (int i = 0; i < n; i++) {
        double complex a = signal[i], b = CMPLX(extra[i], 0.5 - i), all[] = {
            a * b, a / b, 2 / b - I, cexp(a) + clog(b), csqrt(b) - conj(a), cpow(b, a), csin(a) * ccosh(b), -a * 3.0 + cabs(b) * carg(a),
        };
        memcpy(w[i], all, sizeof all);
        signal[i] *= signal[i] / (1 + 2 * I);
        __imag__ signal[i] += (a == b) + 2 * (a != 0) + (float)b;
    }
    for (int i = 0; i < n; i++) {
        _Float16 h[] = {extra[i], extra[i] * 1e-6, extra[i] * 1e5f, 2049, 2051, -0.0, 65519.9};
        for (int k = 0; k < 7; k++)
            out[i][3 + k] = h[k];
        h[0] *= 3;
        out[i][10] = h[0] + (_Float16)0.1;
    }
    sizes[0] = sizeof(struct body), sizes[1] = sizeof(struct padded), sizes[2] = offsetof(struct body, high);
    sizes[3] = sizeof(struct wide), sizes[4] = _Alignof(double complex), sizes[5] = sizeof STENCIL + offsetof(struct padded, u);
}
