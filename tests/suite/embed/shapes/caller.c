// The header serves C too, with the caller's own types.
#include "kernels.h"
#include "shapes.h"

int all(struct particle *p, Field *f, float **rows, long *sum, const int *in) {
    struct summary result;
    Affine a = {1, 2};
    return move_launch(1, p, a, &result, 0) + relax_launch(f, 1, 0) + flip_launch(1, 1, rows, rows, 0) +
           walk_launch(in, in, 0, sum, 0);
}
