// Four parallel loops over a flattened array whose strides differ from the loop bounds.
void fill4(int a, int b, int c, int d, int x, int y, int z, float A[a * x * y * z]) {
    for (int i = 0; i < a; i++)
        for (int j = 0; j < b; j++)
            for (int k = 0; k < c; k++)
                for (int l = 0; l < d; l++)
                    A[i * x * y * z + j * y * z + k * z + l] = 1;
}
