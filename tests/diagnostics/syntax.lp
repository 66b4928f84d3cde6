void f(int n, float A[n]) {
    int x = 1
    A[0] = x;
    for (int i = 0, i < n; i++)
        A[i] = * ;
    fro (int j = 0; j < n; j++)
        A[j] = 0;
}
void g(int n float A[n]) {}
// ---
void f(int n, float A[n]) {
    for (int i = 0; i < n; i++) {
        A[i] = 0;
}
// ---
void f(int n, float A[n]) { A[n) = 0; }
// ---
void f(int n, float A[n]) { A[0] = 0; }
    for (int i = 0; i < n; i++) A[i] = 0;
}
// ---
void f(int n, float A[n]) { else A[0] = 0; }
// ---
void f(int A[9]) { A[0] = 08 + 1e + 12q + 99999999999999999999 + 18446744073709551615 + '' + '\q' + L'a' + 'é'; }
// ---
void f(unsigned float x) {} /* open
// ---
void f(unsigned float x) {}
// ---
void f(int n, float A[n]) {
#pragma loopc x
    A[0] = 0;
}
// ---
const int N = 3
// ---
void f(int n, char A[n]) { A[0] = ‘a’ − “b”[0] × 2 @ 'c; }
// ---
void f(float α) {}
// ---
void f(int n,​ float A[n]) {}
