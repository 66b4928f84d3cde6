// Searches whose test is linear in the innermost counter, with slopes of either sign and of zero.
// parallel: a b x
// case: n=9 target=0 room=4000
// case: n=40 target=12 room=100
// case: n=0 target=0 room=1
void linear_equation(int n, int target, int room, int found[room][3], long totals[2]) {
    int count = 0;
    long sum = 0;
    for (int a = -n; a <= n; a++)
        for (int b = -3; b < n; b++)
            for (int x = -n; x <= n + 2; x++) {
                int value = (a - 2) * x + b * b - 4;
                if (value == target && (x + a) % 3 != 0) {
                    if (count < room) found[count][0] = a, found[count][1] = b, found[count][2] = x;
                    count++;
                }
            }
    for (int a = 0; a < n; a++)
        for (int b = 0; b < n; b++)
            for (int x = 2; x < n; x++)
                if (a * b == 3 * x + target) sum += x + a;
    totals[0] = count;
    totals[1] = sum;
}
