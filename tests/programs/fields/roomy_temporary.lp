// A temporary that is longer than its loops need. Each iteration uses one element, and no thread may get a whole copy.
// case: h=0 w=3 room=1
// case: h=7 w=33 room=231
// case: h=50 w=41 room=4000
// parallel: i j
void roomy_temporary(int h, int w, int room, const int in[h * w], int out[h * w]) {
    int t[room];
    for (int i = 0; i < h; i++)
        for (int j = 0; j < w; j++) {
            t[i * w + j] = in[i * w + j] % 9;
            if (in[i * w + j] & 1) t[i * w + j] += j;
            out[i * w + j] = t[i * w + j] * t[i * w + j];
        }
}
