// case: n=30 s=-128..128 w=-3000000000..3000000000 x=-100..100
typedef enum { OFF, ON } mode;
enum signed_mode { DOWN = -1, UP = 1 };
enum { HIGH_BIT = 0x80000000 };

void conversions(int n, const signed char s[n], const long w[n], const float x[n], long out[n][16], double real[n][6]) {
    for (int i = 0; i < n; i++) {
        unsigned u = w[i];
        unsigned short h = w[i];
        long unsigned int big = w[i];
        mode m = s[i];
        enum signed_mode d = s[i];
        out[i][0] = (s[i] < u) + 2 * (s[i] < h) + 4 * (w[i] < u) + 8 * (w[i] < big) + 16 * (m > 0) + 32 * (d > 0);
        out[i][1] = i & 1 ? s[i] : u;
        out[i][2] = -u + (long)-h + ~h;
        out[i][3] = (s[i] >> 2) + (u >> 3L) + (h << 4UL) + (1L << 40);
        out[i][4] = (short)u * (char)h / (u % 7 + 1);
        out[i][5] = big / 3 + w[i] / 3 + big % 10;
        out[i][6] = (bool)x[i] + (_Bool)(h & 256) + !x[i] + !!big + (bool)0.25;
        h *= 1.0 / 3, u -= w[i], u >>= 1, h /= s[i] | 1;
        out[i][7] = h + u;
        out[i][8] = sizeof(s[i] + s[i]) + 10 * sizeof(+h) + 100 * sizeof(i ? x[i] : 1.0) + 1000 * sizeof(int_fast16_t);
        out[i][9] = 0b101 + 017 + 0xFFFFFFFF / 2 + 4294967295 / 2 + (-1 < 0u) + 'ab' + '\377' + '\\' + '\'';
        out[i][10] = INT8_MIN + UINT16_MAX + UINT_MAX / 2 + (SIZE_MAX >> 40) + LONG_MIN / 4 + INT64_C(1) + HIGH_BIT;
        out[i][11] = (int)x[i] + (short)(x[i] * 3) + (unsigned char)fabsf(x[i]) + (int)1e30 / 2;
        out[i][12] = FLT_MANT_DIG + DBL_MAX_EXP + DBL_MIN_10_EXP + CHAR_BIT + CHAR_MIN + true;
        real[i][0] = x[i] + w[i];
        real[i][1] = x[i] * 0.1 + x[i] * 0.1f;
        real[i][2] = (float)big + (double)u;
        real[i][3] = 0x1.8p3 + 0x.1p-2f + 1e-3f + 5. + .5e+1 + 0x1.000001000000001p0f;
        real[i][4] = FLT_EPSILON + DBL_EPSILON + M_PI + FLT_MAX / DBL_MAX;
        real[i][5] = s[i] / 2 + s[i] / 2.f;
    }
}
