// Graphs: ranks pushed along the edges of a compressed graph, with a total for the nodes that have none.
// parallel: v e
// serial: round
// case: n=400 m=3000 rounds=4 first=sorted:0..3001 to=0..400
void page_rank(int n, int m, int rounds, const int first[n + 1], const int to[m], double rank[n], double next[n]) {
    for (int v = 0; v < n; v++)
        rank[v] = 1.0 / n;
    for (int round = 0; round < rounds; round++) {
        double dangling = 0;
        for (int v = 0; v < n; v++)
            next[v] = 0;
        for (int v = 0; v < n; v++) {
            int degree = first[v + 1] - first[v];
            if (degree == 0)
                dangling += rank[v];
            for (int e = first[v]; e < first[v + 1]; e++)
                next[to[e]] += rank[v] / degree;
        }
        for (int v = 0; v < n; v++)
            rank[v] = 0.15 / n + 0.85 * (next[v] + dangling / n);
    }
}
