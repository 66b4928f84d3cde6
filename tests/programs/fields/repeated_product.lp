// Every sequence steps through time with one table of transitions, so the loop over time moves outside the sequences.
// parallel: b to from
// serial: t
// case: batch=330 steps=3 states=20 move=-9..9 seen=-9..9
// case: batch=3 steps=4 states=17 move=-9..9 seen=-9..9
void repeated_product(int batch, int steps, int states, const int move[states][states], const int seen[batch][steps],
                      int best[batch]) {
    for (int b = 0; b < batch; b++) {
        int score[states], next[states], drift = 1;
        for (int to = 0; to < states; to++)
            score[to] = to & 3;
        for (int t = 0; t < steps; t++) {
            for (int to = 0; to < states; to++) {
                int top = -1000;
                for (int from = 0; from < states; from++)
                    if (score[from] + move[from][to] > top) top = score[from] + move[from][to];
                next[to] = top + (seen[b][t] ^ to);
            }
            for (int to = 0; to < states; to++)
                score[to] = next[to] - drift;
            drift = (drift + seen[b][t]) % 3;
        }
        best[b] = score[b % states] + drift;
    }
}
