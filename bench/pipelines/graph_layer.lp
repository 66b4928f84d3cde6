// A graph convolution: project each node, average over its neighbours, then rectify. Degrees follow a power law.
// case: nodes=30 edges=200 inputs=9 outputs=13 first=sorted:0..200 neighbour=0..30
// bench: nodes=1048576 edges=16777216 inputs=128 outputs=64
void graph_layer(int nodes, int edges, int inputs, int outputs, const int first[nodes + 1], const int neighbour[edges],
                 const float feature[nodes][inputs], const float weight[outputs][inputs], const float bias[outputs],
                 float projected[nodes][outputs], float out[nodes][outputs]) {
    for (int v = 0; v < nodes; v++)
        for (int o = 0; o < outputs; o++) {
            float sum = 0;
            for (int i = 0; i < inputs; i++)
                sum += weight[o][i] * feature[v][i];
            projected[v][o] = sum;
        }
    for (int v = 0; v < nodes; v++) {
        int degree = first[v + 1] - first[v];
        for (int o = 0; o < outputs; o++)
            out[v][o] = projected[v][o];
        for (int e = first[v]; e < first[v + 1]; e++) {
            const float *other = projected[neighbour[e]];
            for (int o = 0; o < outputs; o++)
                out[v][o] += other[o];
        }
        for (int o = 0; o < outputs; o++)
            out[v][o] = fmaxf(out[v][o] / (degree + 1) + bias[o], 0);
    }
}
