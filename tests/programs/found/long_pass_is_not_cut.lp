// Cutting the composed pass at each of its statements took all the steps of analysis.
// case: rounds=3 in11=whole:-12..-1 out12=whole:-12..-1 out15=whole:-9..10 out31=-9..10
void long_pass_is_not_cut(int rounds, const double in11[2][13][10], double out12[2][13][10], double out15[2][13][10], int out31[1]) {
    int total10 = 0;
    double temporary13[2 * 13 * 10 + 1];
    double temporary14[2 + 1][13 + 1][10 + 1];
    int step16 = 0;
    while (total10 % 3 != 1 && step16 < rounds) {
        step16++;
        total10 = 0;
        for (int at17 = 0; at17 < 2; at17++) {
            for (int at18 = 0; at18 < 13; at18++) {
                for (int at19 = 0; at19 < 10; at19++) {
                    out15[at17][at18][at19] = ((int)(out12[at17][at18][at19]) & 7);
                }
            }
        }
        out12[2 / 2][13 / 2][10 / 2] = ((int)out12[2 / 2][13 / 2][10 / 2] + 3) & 7;
        for (int at20 = 1; at20 < 2 - 1; at20++) {
            for (int at21 = 1; at21 < 13 - 1; at21++) {
                for (int at22 = 1; at22 < 10 - 2; at22++) {
                    temporary13[((at20) * 13 + at21) * 10 + at22] = ((int)(in11[at20][at21 + 1][at22] + in11[at20][at21 + -1][at22] + out15[at20][at21 + 1][at22] + in11[at20][at21][at22 + -1]) & 7);
                }
            }
        }
        for (int at23 = 2; at23 < 2 - 1; at23++) {
            for (int at24 = 1; at24 < 13 - 1; at24++) {
                for (int at25 = 1; at25 < 10 - 1; at25++) {
                    temporary13[((at23) * 13 + at24) * 10 + at25] = ((int)(out12[at23 + -1][at24][at25]) & 7);
                }
            }
        }
        out15[2 / 2][13 / 2][10 / 2] = ((int)out15[2 / 2][13 / 2][10 / 2] + 3) & 7;
        for (int at26 = 0; at26 < 2; at26++) {
            for (int at27 = 0; at27 < 13; at27++) {
                for (int at28 = 0; at28 < 10; at28++) {
                    out12[at26][at27][at28] = out15[at26][at27][at28];
                }
            }
        }
        for (int at29 = 0; at29 < 2; at29++) {
            for (int at30 = 0; at30 < 10; at30++) {
                out12[at29][0][at30] = 2;
            }
        }
    }
    out31[0] = total10;
}
