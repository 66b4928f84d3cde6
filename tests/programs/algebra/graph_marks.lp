// Searches that test and change one array: by levels, and by relaxing edges with a flag.
// parallel: v e edge
// serial: order
// case: n=600 m=1500 start=0 first=sorted:0..1501 from=0..600 to=0..600 cost=1..9 old=0..50 best=0..60
// case: n=40 m=300 start=-1 first=sorted:0..301 from=0..40 to=0..40 cost=1..9 old=0..50 best=0..5
// case: n=1 m=0 start=0 first=0..1 from=0..1 to=0..1
void graph_marks(int n, int m, int start, const int first[n + 1], const int from[m], const int to[m], const int cost[m],
                 const int old[n], int level[n], int best[n], int nearest[n], int changed[1]) {
    for (int v = 0; v < n; v++)
        level[v] = v < 3 ? start : -1;
    int more = 1;
    for (int depth = start; more && depth < n; depth++) {
        more = 0;
        for (int v = 0; v < n; v++)
            if (level[v] == depth)
                for (int e = first[v]; e < first[v + 1]; e++)
                    if (level[to[e]] == -1) {
                        level[to[e]] = level[v] + 1;
                        more = 1;
                    }
    }
    for (int edge = 0; edge < m; edge++) {
        int through = old[from[edge]] + cost[edge];
        if (through < best[to[edge]]) {
            best[to[edge]] = through;
            changed[0] = 1;
        }
    }
    // A later edge sees what an earlier one has stored.
    for (int order = 0; order < m; order++)
        if (nearest[from[order]] + cost[order] < nearest[to[order]])
            nearest[to[order]] = nearest[from[order]] + cost[order];
}
