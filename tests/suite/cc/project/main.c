#include "grid.h"
#include <stdlib.h>

int main(int argc, char **argv) {
    const int n = atoi(argv[argc - 1]);
    int *cells = calloc(n, sizeof *cells);
    fill(n, cells), fill(n, cells);
    report("total", total(n, cells));
    return 0;
}
