#include "grid.h"

long total(int n, const int *cells) {
    long sum = 0;
    for (int i = 0; i < n; i++) // hot
        sum += cells[i];
    return sum;
}
