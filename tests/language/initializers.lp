// case: n=6
enum { ROWS = 3 };
static const int SIZE = 4;
static const short ELIDED[][3] = {1, 2, 3, 4, {5}, 6, {7}, 8};
static const long PLACED[ROWS][2][2] = {[1] = {{1, 2}, 3}, [0][1] = {4}, [2][0][1] = 5, {6, 7}, [1][0] = {8}};
static const char DIGITS[] = "0123" "4567\x38\071", WORDS[][4] = {"one", "four", {"x"}};
const double HALVES[] = {1 / 2, 1 / 2., -0.5f, sizeof DIGITS, [6] = 'a',};
static const unsigned char NOTHING[5];
static const bool FLAGS[] = {0, 2, 0.5};

static int prime(int at) {
    static const int primes[] = {2, 3, 5, 7, 11, 13};
    return primes[at % 6];
}
static int pick(int a, int b, int at) {
    const int both[2] = {a, b};
    return both[at & 1];
}

void initializers(int n, const int v[n], long out[n][12]) {
    for (int i = 0; i < n; i++) {
        const int width = 2 + 1;
        int few[width + 0 * 1], scalar = {v[i]};
        int mixed[2][3] = {{v[i], 1}, [1][2] = scalar++}, large[10][9] = {[4][4] = i, 9}, open[] = {i, [3] = 2};
        char name[6] = "ab";
        const char *bases = "ACGT";
        few[2] = SIZE;
        for (int k = 0; k < 12; k++)
            out[i][0] = 3 * out[i][0] + ELIDED[k / 3][k % 3] + PLACED[k / 4][k / 2 % 2][k % 2] + WORDS[k / 4][k % 4];
        out[i][1] = DIGITS[i + 5] + "xyz"[i % 4] + i[DIGITS] + bases[i & 3];
        out[i][2] = 2 * HALVES[i] + HALVES[6] + NOTHING[i % 5] + FLAGS[i % 3];
        out[i][3] = sizeof ELIDED + 100 * sizeof PLACED[0] + 10000 * sizeof open + 1000000 * sizeof(int[n][2]);
        out[i][4] = prime(i) * prime(i + 1) + pick(1, 2, i) + 10 * pick(3, 4, i) + pick(i, 9, i);
        out[i][5] = mixed[0][0] + mixed[0][1] + mixed[0][2] + mixed[1][0] + mixed[1][2] + scalar;
        out[i][6] = large[4][i] + large[i][i] + open[i & 3] + name[i] + few[2];
        large[i][i + 1] = large[(i + 1) % 6][(i + 1) % 6] = 50;
    }
}
