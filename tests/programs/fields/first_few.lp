// Lists that stop when they are full, with counters of several types.
// parallel: i j k l a b
// case: n=50 room=7 unlimited=18446744073709551615 values=0..100
// case: n=9000 room=3000 unlimited=40 values=0..100
// case: n=9 room=100 unlimited=0 values=0..100
void first_few(int n, int room, size_t unlimited, const int values[n], int lists[4][n], int pairs[room][2],
               long counts[5]) {
    int even = 0;
    for (int i = 0; i < n && even < room; i++)
        if (values[i] % 2 == 0) lists[0][even++] = i;
    counts[0] = even;

    long large = 0;
    for (int j = 0; j < n; j++) {
        if (values[j] > 60) lists[1][large++] = j;
        if (large == room) break;
    }
    counts[1] = large;

    unsigned small = 0;
    for (int k = 0; k < n; k++)
        if (values[k] < 30) {
            if (small < room) lists[2][small++] = k;
            else break;
        }
    counts[2] = small;

    size_t odd = 0;
    for (size_t l = 0; l < n; l++)
        if (values[l] % 2 && odd < unlimited) lists[3][odd++] = l;
    counts[3] = odd;

    int found = 0;
    for (int a = 0; a < 90; a++)
        for (int b = 0; b < 90; b++)
            if (a * b % 17 == 3) {
                pairs[found][0] = a;
                pairs[found][1] = b;
                if (++found == room) {
                    counts[4] = found;
                    return;
                }
            }
    counts[4] = -found;
}
