void fill(int n, int *cells);
long total(int n, const int *cells);
void report(const char *name, long value);
