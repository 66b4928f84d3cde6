// Sums, products and extremes that no single plain statement shows.
// reduction: a b c d e f g h i j k l
// scan: m
// case: n=3001 keys=0..9 x=whole:-9..10 v=-9..10
// case: n=1 keys=0..9 x=whole:-9..10 v=-9..10
static float smaller(float p, float q) { if (p < q) return p; else return q; }
static float largest(float p, float q, float r) { float top = p; if (q > top) top = q; if (r > top) top = r; return top; }
static long plus(long p, long q) { long sum = p; sum += q; return sum; }

void update_spellings(int n, const int keys[n], const float x[n], const int v[n], float real[6], long whole[6],
                      int counts[9][2], float tops[9], long before[n]) {
    float fused = 1, negated = 2, low = 5, high = -5, sign = 3, best = -20;
    long sum = 7, chosen = 1, nested = 0, running = 0;
    unsigned grown = 3;
    bool is_odd = false;
    int where = -1;
    for (int a = 0; a < n; a++)
        fused = fmaf(x[a], 2, fmaf(x[a], x[a], fused));
    for (int b = 0; b < n; b++)
        negated = -(x[b] - negated) - (1 - x[n - 1 - b]);
    for (int c = 0; c < n; c++)
        low = smaller(low, x[c]);
    for (int d = 1; d < n; d++)
        high = largest(high, x[d], 2 * x[d - 1]);
    for (int e = 0; e < n; e++)
        if (v[e] < 0) sign = -sign;
    for (int f = 0; f < n; f++) {
        long next;
        if (v[f] > 0) { int twice = 2 * v[f]; next = plus(sum, twice); } else next = sum - 1;
        if (keys[f] != 3) sum = next;
    }
    for (int g = 0; g < n; g++)
        chosen = v[g] > 2 ? chosen + v[g] : v[g] < -2 ? 1 + chosen : chosen;
    for (int h = 0; h < n; h++) {
        grown += grown * (2 * v[h]);
        if (keys[h] == 4) is_odd = !is_odd;
    }
    for (int i = 0; i < n; i++) {
        bool is_better = x[i] > best;
        where = is_better ? i : where;
        best = is_better ? x[i] : best;
    }
    for (int j = 0; j < n; j++) {
        int seen = counts[keys[j]][0], total = counts[keys[j]][1];
        float top = tops[keys[j]];
        counts[keys[j]][0] = seen + 1;
        counts[keys[j]][1] = total - v[j];
        if (x[j] > top) tops[keys[j]] = x[j];
    }
    for (int k = 0; k < n / 50; k++) {
        long part = nested;
        for (int l = 0; l < 50; l++)
            part += v[50 * k + l];
        nested = part;
    }
    for (int m = 0; m < n; m++) {
        long next = running + v[m];
        before[m] = running;
        running = next;
    }
    real[0] = fused, real[1] = negated, real[2] = low, real[3] = high, real[4] = sign, real[5] = best;
    whole[0] = sum, whole[1] = chosen, whole[2] = grown, whole[3] = is_odd, whole[4] = where, whole[5] = nested;
}
