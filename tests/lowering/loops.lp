void plain(int n, float A[n]) {
    for (int i = 0; i < n; i++)
        A[i] += 1;
}
void with_jumps(int n, int A[n]) {
    for (int i = 0; i < n; i++) {
        if (A[i] < 0)
            continue;
        if (!A[i])
            break;
        A[i]--;
    }
}
void counting_down(unsigned n, int A[n]) {
    for (size_t i = n; i-- > 0;)
        A[i] = 0;
    while (n--)
        if (A[n])
            break;
}
void tests_with_effects(int x, int A[1]) {
    while ((x /= 2) > 1)
        do A[0]++; while (A[0] & 3);
    do { A[0] = x; } while (0);
}
void switches(int n, int A[n]) {
    switch (A[0]) {
    case 1: case 2: A[1] = 1; break;
    default: A[1] = 2;
    case 3: A[2] = 3;
    }
}
