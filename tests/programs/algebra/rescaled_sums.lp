// A sum that is rescaled whenever its running maximum rises.
// reduction: a b c d
// case: rows=9 n=700 heat=0.5 in=-8..8 keep=0..3
// case: rows=70 n=1 heat=2 in=-8..8 keep=0..3
void rescaled_sums(int rows, int n, float heat, const float in[rows][n], const float v[n], const int keep[n],
                   float out[rows][6], double all[2]) {
    for (int r = 0; r < rows; r++) {
        float top = -INFINITY, sum = 0;
        for (int a = 0; a < n; a++) {
            float next = fmaxf(top, in[r][a]);
            sum = sum * expf(top - next) + expf(in[r][a] - next);
            top = next;
        }
        out[r][0] = top + logf(sum);

        top = 1, sum = 2;
        for (int b = 0; b < n; b++) {
            float x = r == 3 && b == n / 2 ? INFINITY : in[r][b];
            if (x > top) {
                sum = sum * expf(top - x) + 1;
                top = x;
            } else {
                sum += expf(x - top);
            }
        }
        out[r][1] = top, out[r][2] = sum;

        float weighted = 0;
        top = -FLT_MAX, sum = 0;
        for (int c = 0; c < n; c++) {
            if (!keep[c]) continue;
            float x = in[r][c], old = top;
            top = x > top ? x : top;
            float scale = exp2f((old - top) * heat), p = exp2f((x - top) * heat);
            sum = fmaf(sum, scale, p);
            weighted = weighted * scale + p * (2 + v[c]);
        }
        out[r][3] = top, out[r][4] = sum, out[r][5] = weighted;
    }
    double low = 100, total = 0;
    for (int d = 0; d < n; d++) {
        if (in[0][d] < low) {
            total *= exp(in[0][d] - low);
            low = in[0][d];
        }
        total += exp(low - in[0][d]);
    }
    all[0] = low, all[1] = total;
}
