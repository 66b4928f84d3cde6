// case: n=4 y1=3 gamma=0.5
typedef short T;
typedef T row[2], *cursor;
extern const int LATE;
static int late(void) { return LATE; }
const int LATE = 12;
_Static_assert(sizeof(row) == 4, "two shorts");

static int shadowed(int T) { return (T) - 1; }
static T (first)(const cursor c) { return c[0] = 4; }

__attribute__((noinline)) void scopes(register int n, const int y1, double gamma, const T index[restrict static n],
                                      long out[__restrict n][6]) {
    for (int i = 0; i < n; i++) {
        row pair = {(T) - 1, index[i]};
        {
            int T = 3, size_t = 4;
            T * size_t;
            out[i][0] = (T) - 1 + (size_t) + shadowed(T);
        }
        T exp = first(pair), j0 = y1;
        typedef unsigned char T;
        T uint8_t = 300;
        out[i][1] = (T) - 1 + uint8_t + exp + j0 + pair[0] + late() + 4 * gamma;
        int length = i + 1;
        typedef int sized[length];
        length += 5;
        sized cells;
        enum { round = 3, floor };
        out[i][2] = sizeof cells + floor;
    }
}
