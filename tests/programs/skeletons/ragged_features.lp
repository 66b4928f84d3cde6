// Each node's strongest neighbour in each feature, among many ties.
// parallel: node f e
// case: nodes=7 edges=9000 width=5 start=sorted:0..9001 target=0..7 feature=0..4
// case: nodes=6 edges=8200 width=3 start=0..8201 target=0..6 feature=0..4
void ragged_features(int nodes, int edges, int width, const long start[nodes + 1], const int target[edges],
                     const int feature[nodes][width], int strongest[nodes][width]) {
    for (int node = 0; node < nodes; node++)
        for (int f = 0; f < width; f++) {
            int best = -1, place = -1;
            for (int e = 0; e < start[node + 1] - start[node]; e++)
                if (feature[target[start[node] + e]][f] >= best) {
                    best = feature[target[start[node] + e]][f];
                    place = e;
                }
            strongest[node][f] = place;
        }
}
