// Infinities, NaNs, denormals and the least integers keep their values, in tables, kernels and the launcher.
// parallel: i
// case: n=50 limit=2
#include <limits.h>
#include <math.h>

static const float SINGLES[2][3] = {{INFINITY, -INFINITY, NAN}, {1e-45f, -0.0f, 0.1f}};
static const double DOUBLES[] = {-HUGE_VAL, 4e-324, 0.1};

void special_floats(int n, float limit, float singles[n], double doubles[n], long least[n][2]) {
    if (limit < INFINITY)
        for (int i = 0; i < n; i++) {
            singles[i] = i % 7 == 6 ? -INFINITY : SINGLES[i % 2][i % 3];
            doubles[i] = i % 4 == 3 ? NAN : DOUBLES[i % 3];
            least[i][0] = INT_MIN + i;
            least[i][1] = LONG_MIN + i;
        }
}
