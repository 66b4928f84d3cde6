// PageRank over lists of incoming links, until the ranks settle. The benchmark's list lengths follow a power law.
// case: n=40 links=300 limit=6 tolerance=1e-4 first=sorted:0..300 source=0..40
// bench: n=2097152 links=33554432 limit=12 tolerance=1e-6
// bench: n=32768 links=131072 limit=100 tolerance=1e-11
#define DAMPING 0.85

void pagerank(int n, int links, int limit, double tolerance, const int first[n + 1], const int source[links],
              double rank[n], int rounds[1]) {
    int outgoing[n];
    double share[n], fresh[n];
    for (int v = 0; v < n; v++) {
        outgoing[v] = 0;
        rank[v] = 1.0 / n;
    }
    for (int e = 0; e < links; e++)
        outgoing[source[e]]++;

    rounds[0] = 0;
    for (int it = 0; it < limit; it++) {
        double stranded = 0, moved = 0;
        for (int v = 0; v < n; v++) {
            if (outgoing[v] == 0) stranded += rank[v];
            share[v] = outgoing[v] ? rank[v] / outgoing[v] : 0;
        }
        for (int v = 0; v < n; v++) {
            double sum = 0;
            for (int e = first[v]; e < first[v + 1]; e++)
                sum += share[source[e]];
            fresh[v] = (1 - DAMPING) / n + DAMPING * (sum + stranded / n);
        }
        for (int v = 0; v < n; v++) {
            moved += fabs(fresh[v] - rank[v]);
            rank[v] = fresh[v];
        }
        rounds[0]++;
        if (moved < tolerance) break;
    }
}
