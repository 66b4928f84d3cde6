// gcc's functions on bits, `strlen`, and a struct whose function pointer is copied and never called.
// case: n=300 A=0..2000000000 text=1..100
#include <string.h>

struct Layer { int shift; void (*forward)(struct Layer); };

static int shift_of(struct Layer layer) { return layer.shift; }

void bits(int n, const unsigned A[n], char text[n], long out[n][12], long length[1]) {
    for (int i = 0; i < n; i++) {
        const struct Layer layer = {i % 64};
        const unsigned narrow = (A[i] * 2654435761u | 1) << i % 32;
        const unsigned long wide = i % 3 ? (A[i] * 0x9E3779B97F4A7C15ul | 1) << shift_of(layer) : ~0ul >> i % 64;
        out[i][0] = __builtin_clz(narrow);
        out[i][1] = __builtin_clzl(wide);
        out[i][2] = __builtin_ctz(narrow);
        out[i][3] = __builtin_ctzll(wide);
        out[i][4] = __builtin_ffs(narrow & 0xFF0);
        out[i][5] = __builtin_popcount(narrow);
        out[i][6] = __builtin_popcountll(wide);
        out[i][7] = __builtin_parity(narrow);
        out[i][8] = __builtin_bswap16(narrow);
        out[i][9] = __builtin_bswap32(narrow);
        out[i][10] = __builtin_bswap64(wide);
        out[i][11] = __builtin_clz(~0u >> i % 32);
    }
    text[n / 2] = 0;
    length[0] = strlen(text + 3);
}
