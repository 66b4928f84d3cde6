// case: n=9
static int next(unsigned *state) { return (*state = *state * 1664525u + 1013904223u) >> 20; }
static int pair(int a, int b) { return 3 * a + b; }
static int bump(int cells[], int at) { return cells[at]++; }
static int overwrite(int old, int *place) { return *place = 77, old; }

void side_effects(int n, const int v[n], int out[n][24], int list[4 * n], int count[2]) {
    int used = 0, back = 4 * n;
    count[0] = 2 * n;
    for (int i = 0; i < n; i++) {
        int a = v[i], b = i, k = 0, t[4] = {5, 6, 7, 8};
        unsigned state = a;
        out[i][k++] = a++ + ++b;
        out[i][k++] = a-- * b--;
        out[i][k++] = (a += 3, b -= a, a ^ b);
        out[i][k++] = pair(next(&state), next(&state));
        out[i][k++] = next(&state) - next(&state);
        out[i][k++] = a > 50 ? b++ : a--;
        out[i][k++] = a & 1 && (b += 10);
        out[i][k++] = a & 2 || b--;
        out[i][k++] = (a++, a) + b;
        out[i][k++] = t[b++ & 3]++;
        out[i][k++] = ++t[b-- & 3];
        out[i][k++] = t[t[0] & 1 ? 2 : 3] = t[1]--;
        out[i][k++] = bump(t, 1) + bump(t, 1);
        out[i][k++] = overwrite(a, &a);
        out[i][k++] = a++ ? a : -a;
        out[i][k++] = b-- && b;
        a & 4 ? (void)b++ : (void)(b *= 2);
        b > 5 && a++;
        b > 9 || (a -= 100);
        unsigned char small = 254;
        bool flag = false;
        out[i][k++] = small++;
        out[i][k++] = ++small;
        out[i][k++] = small -= 1.5;
        out[i][k++] = flag++, flag++;
        out[i][k++] = flag + sizeof(a++);
        out[i][k++] = t[0] + 2 * t[1] + 3 * t[2] + 4 * t[3];
        out[i][k++] = a;
        out[i][k] = b;
        if (v[i] & 1)
            list[used++] = list[--back] = v[i];
        list[count[0]++] += i;
        int slot = used++;
        list[slot] = used;
    }
    count[1] = used - back;
}
