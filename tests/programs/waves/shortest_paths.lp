// Every cell reads the row and the column of the step, which the step may change too.
// parallel: i j a b
// serial: k c
// case: n=37 distance=1..100
// case: n=9 distance=-1..20
// case: n=1 distance=-3..0
void shortest_paths(int n, long distance[n][n], int next[n][n], unsigned flat[n * (n + 3)]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                long through = distance[i][k] + distance[k][j];
                if (through < distance[i][j]) distance[i][j] = through, next[i][j] = next[i][k];
            }
    for (int c = 0; c < n; c++)
        for (int a = n - 1; a >= 0; a--)
            for (int b = 0; b < n + 3; b++)
                flat[a * (n + 3) + b] += flat[a * (n + 3) + c] * flat[c * (n + 3) + b] + (flat[c * (n + 3) + c] >> 3) + a;
}
