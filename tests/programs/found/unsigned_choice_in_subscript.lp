// The launcher's test for this subscript has a constant near 2^64.
// case: m=2 out=0..10
void unsigned_choice_in_subscript(int m, uint64_t out[m + 1]) {
    for (size_t i = 0; i < m; i++)
        out[i + 1] = out[(i > 0 ? i - 1 : 0) + 1];
}
