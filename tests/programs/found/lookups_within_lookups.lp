// Each subscript needs a test, and holds the next.
// case: n=300 next=0..300 far=0..9 seen=0..9
void lookups_within_lookups(int n, const int next[n], int far[n], long seen[n]) {
    for (int i = 0; i < n; i++) {
        far[i] = next[next[next[next[next[next[i]]]]]] + (i % 2 ? next[next[next[i]]] : 0);
        seen[next[next[next[i]]] / 100] -= 3000000000;
    }
}
