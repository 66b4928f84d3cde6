// One loop counts the elements, and the four coordinates carry as an odometer's digits do.
// case: a=3 b=4 c=5 d=6 x=4 y=5 z=6
// case: a=3 b=4 c=5 d=6 x=7 y=6 z=9
// case: a=70001 b=2 c=1 d=3 x=2 y=1 z=3
// case: a=0 b=4 c=5 d=6 x=4 y=5 z=6
// bench: a=64 b=128 c=128 d=256 x=128 y=128 z=256
// bench: a=512 b=512 c=341 d=3 x=512 y=341 z=3
// bench: a=8000000 b=2 c=3 d=5 x=2 y=3 z=5
// bench: a=100 b=100 c=100 d=100 x=104 y=104 z=104
void fill4(int a, int b, int c, int d, int x, int y, int z, float A[a * x * y * z]) {
    int i = 0, j = 0, k = 0, l = 0;
    for (long done = 0; done < (long)a * b * c * d; done++) {
        A[i * x * y * z + j * y * z + k * z + l] = 1;
        if (++l == d) {
            l = 0;
            if (++k == c) {
                k = 0;
                if (++j == b) {
                    j = 0;
                    i++;
                }
            }
        }
    }
}
