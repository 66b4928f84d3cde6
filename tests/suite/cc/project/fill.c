#include "grid.h"

void fill(int n, int *cells) {
    for (int i = 0; i < n; i++) // hot
        cells[i] += i % 7;
}
