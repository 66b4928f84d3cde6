// The search for the first match assigned a scalar that the iterations before the match then read.
// case: n=2 marks=1..10 before=0..9
// case: n=700 marks=0..2 before=0..9
void search_sets_outer_scalar(int n, int before[n], const int marks[n]) {
    int last = -5;
    for (int i = 0; i < n; i++) {
        before[i] = last;
        last = marks[i];
        if (last) return;
    }
}
