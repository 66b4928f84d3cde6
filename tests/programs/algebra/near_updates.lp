// Each loop is one step away from an update, a recurrence or a reordering, and has to stay in order.
// serial: a b c d e f g h i j k l
// case: n=300 p=100 keys=0..9 v=-9..10 x=-1..1
void near_updates(int n, int p, const int keys[n], const int v[n], const float x[n], int counts[9], unsigned A[n + 2],
                  unsigned B[n + 2], int table[9], float real[3], long whole[4]) {
    long capped = 0, halved = 9;
    unsigned squared = 3, narrowed = 1;
    for (int a = 0; a < n; a++) {
        long next = capped + v[a];
        capped = next > 20 ? 20 : next;
    }
    for (int b = 1; b < n; b++) {
        int one = counts[keys[b]], other = counts[keys[b - 1]];
        counts[keys[b]] = one + 1;
        counts[keys[b - 1]] = other + 2;
    }
    for (int c = 0; c < n; c++)
        halved = (halved + v[c]) / 2;
    for (int d = 0; d < n; d++)
        squared = squared * squared + v[d];
    for (int e = 0; e < n; e++)
        narrowed = 3 * (unsigned char)narrowed + v[e];
    for (int f = 1; f < n; f++)
        A[f] = A[f + 1] ^ A[f - 1] >> 1;
    for (int g = 1; g < n; g++) {
        A[g] = B[g - 1] >> 1;
        B[g] = A[g] * A[g] + 1;
    }
    for (int h = 1; h < n; h++)
        B[h] = B[p] ^ B[h - 1] >> 2;
    for (int i = 0; i < n; i++)
        table[keys[i]] = table[keys[n - 1 - i]] / 2 + i;
    float top = -2, sum = 0;
    for (int j = 0; j < n; j++) {
        float next = fmaxf(top, x[j]);
        sum = sum * expf(top - next) * expf(-sum * sum / 1000) + expf(x[j] - next);
        top = next;
    }
    float level = 1;
    for (int k = 0; k < n; k++)
        level = x[k] + 1 / (2 + level * level);
    int slot = 0;
    for (int l = 0; l < n; l++)
        slot = keys[slot + l < n ? slot + l : 0];
    real[0] = top, real[1] = sum, real[2] = level;
    whole[0] = capped, whole[1] = halved, whole[2] = squared + narrowed, whole[3] = slot;
}
