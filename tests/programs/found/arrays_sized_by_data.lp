// Local arrays whose sizes only the device knows, or whose sizes come from variables that then change.
// flags: --allow-serial
// case: n=41 s=0 x=-9..10 y=0..9
// case: n=90 s=1 x=-9..10 y=0..9
void arrays_sized_by_data(int n, int s, const int x[n], int y[5][n * s + 1]) {
    int m = x[0] + 10;
    for (int i = 0; i < n; i++) {
        int own[m];
        for (int j = 0; j < m; j++) own[j] = x[i] + j;
        y[0][i * s] = own[i % m];
    }

    int count = 1;
    for (int i = 0; i < n; i++) count += x[i] > 0;
    if (x[1] > -9) {
        int chain[count];
        chain[0] = 1;
        for (int j = 1; j < count; j++) chain[j] = chain[j - 1] * 3 % 17;
        y[1][0] = chain[count - 1];
    }

    int width = x[2] + 12;
    int table[2][width];
    for (int j = 0; j < width; j++) table[0][j] = j, table[1][j] = 100 + j;
    width = x[3] > 0 ? 2 : 1;
    for (int i = 0; i < n; i++) y[2][i * s] = table[1][i % width] + table[0][2];

    for (int left = n; left > 1; left = left / 2 - (x[left - 1] > 3)) {
        int copy[left];
        for (int j = 0; j < left; j++) copy[j] = y[3][j * s] + x[j];
        for (int j = 0; j < left; j++) y[3][j * s] = copy[left - 1 - j];
    }

    for (int i = 0; i < n; i++) {
        int growing[2][i + m];
        for (int j = 0; j < i + m; j++) growing[0][j] = j, growing[1][j] = x[i];
        y[4][i * s] = growing[1][i] + growing[0][i + m - 1];
        if (x[i] == 7) return;
    }
}
