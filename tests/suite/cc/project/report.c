#include "grid.h"
#include <stdio.h>

void report(const char *name, long value) { printf("%s %ld\n", name, value); }
