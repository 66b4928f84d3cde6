// case: n=40
// case: n=0
static int grade(int x) {
    switch (x % 5) {
    case 0:
        return 10;
    case 1:
    case 2:
        if (x > 50)
            break;
        return 20;
    }
    return 30;
}

void control_flow(int n, const int v[n], int out[n][10], int last[1]) {
    last[0] = -1;
rows:
    for (int i = 0; i < n; i++) {
        int x = v[i], sum = 0, j, k;
        switch (x & 7) {
            int shared;
        case 0:
            x++;
        default:
            sum += 1;
        case 1:
            sum += 2;
            if (x > 60)
                break;
        case 2:
            shared = sum + x;
            switch ((char)x % 3) {
            case 1: shared *= 2; break;
            case 'a' - 95: shared = -shared;
            }
            sum = shared;
            break;
            sum = 999;
        case 3:
            break;
        case 4:
            for (j = 0;; j++)
                if (j * j > x)
                    break;
            sum = j;
        case 5:;
        }
        out[i][0] = sum + grade(x);
        for (j = x % 6; j--;)
            if (j == 3)
                break;
            else if (j & 1)
                continue;
            else
                sum += j;
        out[i][1] = j;
        j = 0;
        while (j++ < x % 4)
            sum += j;
        out[i][2] = j;
        for (j = 0, k = 9; ++j < k; k--)
            sum += j * k;
        do {
            if (x & 1)
                continue;
            if (x & 2)
                break;
            sum += 1000;
        } while (0);
        out[i][3] = sum;
        while (j = x % 10, x /= 10)
            sum += j;
        do
            sum--;
        while (k-- > 2);
        out[i][4] = sum + k;
        if (x)
            if (sum)
                out[i][5] = 1;
            else
                out[i][5] = 2;
        for (float f = 0; f < 1; f += 0.25f)
            out[i][6] += 4 * f;
        {
            int x = i;
            for (int i = x; i < x + 2; i++) {
                int x = 2 * i;
                sum += x;
            }
        }
        out[i][7] = sum;
        if (i == 33)
            return;
        last[0] = i;
    }
}
