// Dynamic programming: two rows take turns, chosen by the parity of the item.
// parallel: w
// serial: item
// case: items=30 limit=500 weight=1..60
void knapsack_rows(int items, int limit, const int weight[items], const int value[items], int best[2][limit + 1]) {
    for (int w = 0; w <= limit; w++)
        best[0][w] = 0;
    for (int item = 0; item < items; item++) {
        int from = item & 1, to = 1 - from;
        for (int w = 0; w <= limit; w++) {
            best[to][w] = best[from][w];
            if (weight[item] <= w && best[from][w - weight[item]] + value[item] > best[to][w])
                best[to][w] = best[from][w - weight[item]] + value[item];
        }
    }
}
