// Graphs: triangles in an adjacency matrix, its edges as a list, and the first node with no edge.
// parallel: u v w
// case: n=70 linked=0..2
// case: n=30 linked=0..1
void triangles_and_links(int n, const bool linked[n][n], long triangles[1], int edges[n * n * 2], int found[2]) {
    triangles[0] = 0;
    for (int u = 0; u < n; u++)
        for (int v = u + 1; v < n; v++) {
            if (!linked[u][v])
                continue;
            for (int w = v + 1; w < n; w++)
                triangles[0] += linked[u][w] && linked[v][w];
        }
    int m = 0;
    for (int u = 0; u < n; u++)
        for (int v = 0; v < u; v++)
            if (linked[u][v]) {
                edges[2 * m] = u;
                edges[2 * m + 1] = v;
                m++;
            }
    found[0] = m;
    int u = 0;
    while (u < n && linked[u][0])
        u++;
    found[1] = u;
}
