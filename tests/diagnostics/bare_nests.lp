for (int i = 0; i < a; i++)
    for (int j = 0; j < b; j++)
        for (int k = 0; k < c; k++)
            for (int l = 0; l < d; l++)
                A[i * x * y * z + j * y * z + k * z + l] = 1;
// ---
for (i = 0; i < n; i++)
    for (j = 0; j < m; j++) {
        float sum = 0, weight = alpha;
        for (size_t k = 0; k < p + 1; k++)
            sum += A[i][k] * B[k][j + 1];
        C[i][j] = weight * sqrtf(sum) + M_PI;
    }
// ---
#pragma loopc x
for (int i = 0; i < n; i++) counts[keys[i]]++;
