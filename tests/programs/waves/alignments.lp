// Tables of dynamic programming, as textbooks and libraries spell them.
// wavefront: a b c d e f g h r s u v
// case: n=150 m=140 p=0..4 q=0..4
// case: n=3 m=200 p=0..4 q=0..4
// case: n=135 m=1 p=0..4 q=0..4
// case: n=2 m=0 p=0..4 q=0..4
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define MIN(x, y) ((x) < (y) ? (x) : (y))

void alignments(int n, int m, const char p[n], const char q[m], int local[(n + 1) * (m + 1)], short edits[n + 1][m + 1],
                int row[m + 1], int gaps[m + 1], int above[m + 1], int here[m + 1], int common[n + 1][m + 1], int ends[n + 3]) {
    int best = 0, best_a = -1, best_b = -1;
    for (int a = 1; a <= n; a++)
        for (int b = 1; b <= m; b++) {
            int at = a * (m + 1) + b, score = local[at - m - 2] % 9 + (p[a - 1] == q[b - 1] ? 2 : -1);
            local[at] = score = MAX(MAX(score, 0), MAX(local[at - 1], local[at - m - 1]) % 7);
            if (score > best) best = score, best_a = a, best_b = b;
        }
    ends[n] = best, ends[n + 1] = best_a, ends[n + 2] = best_b;

    for (size_t c = 1; c <= n; c++) {
        edits[c][0] = c;
        for (size_t d = 1; d <= m; d++)
            if (p[c - 1] == q[d - 1]) edits[c][d] = edits[c - 1][d - 1];
            else edits[c][d] = 1 + MIN(edits[c - 1][d - 1], MIN(edits[c - 1][d], edits[c][d - 1]));
    }

    for (int e = 0; e < n; e++) {
        int corner = row[0], gap = 0;
        row[0] = -e;
        for (int f = 1; f <= m; f++) {
            gap = MAX(gap - 1, row[f - 1] - 3);
            gaps[f] = MAX(gaps[f] - 1, row[f] - 3);
            int paired = corner + (p[e] == q[f - 1] ? 2 : -2);
            corner = row[f];
            row[f] = MAX(paired, MAX(gap, gaps[f]));
        }
        ends[e] = row[m] + gap;
    }

    for (int g = 0; g < n; g++) {
        here[0] = g;
        for (int h = 1; h <= m; h++)
            here[h] = MIN(above[h - 1] + (p[g] != q[h - 1]), MIN(above[h], here[h - 1]) + 1);
        for (int h = 0; h <= m; h++)
            above[h] = here[h];
    }

    int *old = above, *new = here;
    for (int u = 0; u < n; u++) {
        new[0] = u;
        for (int v = 1; v <= m; v++)
            new[v] = MIN(old[v - 1] + (p[u] != q[v - 1]), MIN(old[v], new[v - 1]) + 1);
        int *was = old;
        old = new, new = was;
    }
    gaps[0] = old[m];

    for (int r = n - 1; r >= 0; r--)
        for (int s = m - 1; s >= 0; s--)
            common[r][s] = MAX(common[r + 1][s + 1] + (p[r] == q[s]), MAX(common[r + 1][s], common[r][s + 1]));
}
