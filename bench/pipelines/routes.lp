// Bellman and Ford's shortest routes from node 0 over a list of edges, until a round changes nothing.
// case: n=30 edges=90 limit=9 from=0..30 to=0..30 cost=1..9
// bench: n=4194304 edges=33554432 limit=12 from=0..4194304 to=0..4194304 cost=1..100
// bench: n=16384 edges=65536 limit=100 from=0..16384 to=0..16384 cost=1..100
#define FAR 1000000000

void routes(int n, int edges, int limit, const int from[edges], const int to[edges], const int cost[edges],
            int distance[n]) {
    int next[n];
    for (int v = 0; v < n; v++)
        distance[v] = next[v] = v ? FAR : 0;
    int changed = 1;
    for (int round = 0; round < limit && changed; round++) {
        for (int e = 0; e < edges; e++) {
            int through = distance[from[e]] + cost[e];
            if (through < next[to[e]]) next[to[e]] = through;
        }
        changed = 0;
        for (int v = 0; v < n; v++)
            if (next[v] != distance[v]) {
                distance[v] = next[v];
                changed = 1;
            }
    }
}
