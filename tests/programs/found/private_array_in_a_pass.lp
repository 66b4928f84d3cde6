// A flat array that each iteration has to itself got the subscripts of the pass, and kept them.
// flags: --allow-serial
// case: h=6 w=6 rounds=2 in=-9..10 out=1..12 next=1..12 most=1..2
// case: h=9 w=70 rounds=3 in=-1..2 out=1..12 next=-12..-1 most=1..2
void private_array_in_a_pass(int h, int w, int rounds, const int in[h * w], int out[h * w], int next[h * w], int most[1]) {
    int greatest = 0;
    int scratch[h * w + 1];
    for (int step = 0; step < rounds; step++) {
        for (int i = 2; i < h - 2; i++) {
            for (int j = 2; j < w - 2; j++) {
                scratch[i * w + j] = (out[i * w + j + 1] + in[i * w + j]) & 7;
                greatest = greatest > scratch[i * w + j] ? greatest : scratch[i * w + j];
            }
        }
        for (int i = 3; i < h - 3; i++) {
            for (int j = 3; j < w - 4; j++) {
                if (in[(i - 1) * w + j] > 1) { scratch[i * w + j] = in[i * w + j + 1] & 7; }
            }
        }
        for (int i = 0; i < h; i++) {
            for (int j = 0; j < w; j++) {
                out[i * w + j] = next[i * w + j];
            }
        }
    }
    most[0] = greatest;
}
