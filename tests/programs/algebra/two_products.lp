// The gates of a recurrent cell sum two products of different lengths.
// parallel: b o k
// case: batch=70 inputs=33 hidden=40
// case: batch=3 inputs=2 hidden=5
// case: batch=4 inputs=0 hidden=17
void two_products(int batch, int inputs, int hidden, const float x[batch][inputs], const float h[batch][hidden],
                  const float W[hidden][inputs], const float U[hidden][hidden], const float bias[hidden],
                  float gate[batch][hidden]) {
    for (int b = 0; b < batch; b++)
        for (int o = 0; o < hidden; o++) {
            float sum = bias[o];
            for (int k = 0; k < inputs; k++)
                sum += W[o][k] * x[b][k];
            for (int k = 0; k < hidden; k++)
                sum += U[o][k] * h[b][k];
            gate[b][o] = tanhf(sum);
        }
}
