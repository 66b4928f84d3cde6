// The iteration that is split off needs no test, so its variables lasted into the loop after it.
// multiprocessors: 12
// case: gap=0 out1=whole:-12..-1 out2=whole:-9..10 in3=whole:-9..10 in4=0..701
void peeled_with_a_variable(int gap, float out1[701], float out2[701], const float in3[701], const int in4[701]) {
    float kept5 = 0;
    float kept6 = 3;
    int kept7 = 1;
    int kept8 = 1;
    for (int i9 = 2; i9 < 701 - 2; i9++) {
        kept7 += 1; kept8 += (kept7 & 1); out1[i9] = (kept8 % 9);
        out1[i9] -= out1[2]; out2[i9] += out2[2];
    }
    if (701 > 1) { out1[0] = kept5; out1[1] = (kept6 + ((kept7 + kept8) % 9)); }
}
