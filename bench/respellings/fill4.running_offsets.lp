// The offsets are stepped by additions, and the innermost loop counts down what is left.
// case: a=3 b=4 c=5 d=6 x=4 y=5 z=6
// case: a=3 b=4 c=5 d=6 x=7 y=6 z=9
// case: a=70001 b=2 c=1 d=3 x=2 y=1 z=3
// case: a=0 b=4 c=5 d=6 x=4 y=5 z=6
// bench: a=64 b=128 c=128 d=256 x=128 y=128 z=256
// bench: a=512 b=512 c=341 d=3 x=512 y=341 z=3
// bench: a=8000000 b=2 c=3 d=5 x=2 y=3 z=5
// bench: a=100 b=100 c=100 d=100 x=104 y=104 z=104
void fill4(int a, int b, int c, int d, int x, int y, int z, float A[a * x * y * z]) {
    long oi = 0;
    for (int i = 0; i < a; i++, oi += (long)x * y * z) {
        long oj = oi;
        for (int j = 0; j < b; j++, oj += y * z) {
            long ok = oj;
            for (int k = 0; k < c; k++, ok += z) {
                long at = ok;
                int left = d;
                while (left-- > 0)
                    A[at++] = 1;
            }
        }
    }
}
