// The types of shapes.c, as a C or C++ caller has them.

struct particle {
    float x, v;
    short hits;
    double energy;
    float _Complex phase;
};

typedef struct {
    float scale, shift;
} Affine;

typedef struct {
    int size[2], sweeps;
    const float *bias;
    float *now, *next;
} Field;

struct summary {
    int count;
    double total;
};
