// Graphs: breadth-first search by levels, with a frontier of flags and a flag that says whether to go on.
// parallel: v e
// case: n=600 m=1500 first=sorted:0..1501 to=0..600
void breadth_first(int n, int m, const int first[n + 1], const int to[m], int level[n], bool reached[n]) {
    for (int v = 0; v < n; v++) {
        level[v] = v < 5 ? 0 : -1;
        reached[v] = false;
    }
    int depth = 0;
    bool grew;
    do {
        grew = false;
        for (int v = 0; v < n; v++)
            if (level[v] == depth)
                for (int e = first[v]; e < first[v + 1]; e++)
                    reached[to[e]] = true;
        depth++;
        for (int v = 0; v < n; v++)
            if (reached[v] && level[v] < 0) {
                level[v] = depth;
                grew = true;
            }
    } while (grew);
}
