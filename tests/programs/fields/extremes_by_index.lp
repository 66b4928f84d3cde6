// Statistics: an argmax that keeps only the index, a maximum through a macro, and flags in an int.
// parallel: i
// case: n=40001 x=-50..50 missing=0..1
// case: n=9001 x=-50..50 missing=0..2
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void extremes_by_index(int n, const float x[n], const bool missing[n], int places[3], float top[1]) {
    int best = 0, any_negative = 0, all_small = 7;
    float highest = -1e30f;
    for (int i = 1; i < n; i++) {
        if (x[i] > x[best])
            best = i;
        float value = missing[i] && i % 500 == 7 ? NAN : x[i];
        highest = MAX(highest, value);
        any_negative = any_negative || x[i] < 0;
        all_small = all_small && x[i] < 60;
    }
    places[0] = best;
    places[1] = any_negative;
    places[2] = all_small;
    top[0] = highest;
}
