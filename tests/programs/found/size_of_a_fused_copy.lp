// Inlining the producer dropped the scalar that sizes the consumer's copy of `table`, since no statement names it.
// case: n=0 q=2 extra=0..2 marks=0..2 ends=0..1 table=0..2 flat=0..2
// case: n=9 q=7 extra=0..2 marks=0..2 ends=0..10 table=0..2 flat=0..2
#define MIN(a, b) ((a) < (b) ? (a) : (b))
void size_of_a_fused_copy(int n, int q, const bool extra[1], bool marks[12], const size_t ends[16], bool table[12][n][2 * q], bool flat[12 * n * q]) {
    bool work[13 + extra[0]];
    for (int cell = 0; cell < 12; cell++) work[cell] = 1;
    for (int i = 0; i < 12; i++) {
        bool held = work[11 - i];
        marks[i] = held;
        for (size_t j = 0; j < ends[i]; j++) {
            for (int k = 0; k < q; k++) {
                table[i][j][2 * k] = table[i][j][2 * MIN(k | 2, q - 1)];
                flat[j * q + k] = table[i][j][2 * k + 1];
            }
        }
    }
}
