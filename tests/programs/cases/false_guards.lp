// Rows and planes that may overlap, beside a nest that needs no guard.
// flags: --allow-serial
// case: a=3 b=5 c=70 plane=400 row=80
// case: a=3 b=5 c=70 plane=300 row=80
// case: a=3 b=5 c=70 plane=400 row=60
// case: a=3 b=5 c=70 plane=0 row=0
void false_guards(int a, int b, int c, int plane, int row, int A[a * plane + b * row + c], int B[c]) {
    for (int i = 0; i < a; i++)
        for (int j = 0; j < b; j++)
            for (int k = 0; k < c; k++)
                A[i * plane + j * row + k] = A[i * plane + j * row + k] / 2 + i + j * k;
    for (int k = 0; k < c; k++) B[k] = k;
}
