// Dynamic programming: the likeliest path through a hidden Markov model, then a walk back along it.
// parallel: s from
// serial: t back
// case: steps=12 states=37 symbols=5 seen=0..5
void viterbi(int steps, int states, int symbols, const int move[states][states], const int emit[states][symbols],
             const int seen[steps], int score[steps][states], int came[steps][states], int path[steps]) {
    for (int s = 0; s < states; s++)
        score[0][s] = emit[s][seen[0]];
    for (int t = 1; t < steps; t++)
        for (int s = 0; s < states; s++) {
            int best = INT_MIN, where = 0;
            for (int from = 0; from < states; from++) {
                int tried = score[t - 1][from] + move[from][s];
                where = tried > best ? from : where;
                best = tried > best ? tried : best;
            }
            score[t][s] = best + emit[s][seen[t]];
            came[t][s] = where;
        }
    path[steps - 1] = 0;
    for (int back = steps - 1; back > 0; back--)
        path[back - 1] = came[back][path[back]];
}
