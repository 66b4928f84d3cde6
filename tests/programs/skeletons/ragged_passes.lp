// Several passes over each list, in place. The last offsets do not ascend, so that the lists overlap.
// parallel: list at
// case: lists=6 total=9000 offsets=sorted:0..9001 value=-50..50
// case: lists=400 total=9000 offsets=sorted:0..9001 value=-50..50
// case: lists=20 total=300 offsets=0..301 value=-50..50
void ragged_passes(int lists, int total, const int offsets[lists + 1], int value[total], long running[total]) {
    for (int list = 0; list < lists; list++) {
        int begin = offsets[list], end = offsets[list + 1], top = -1000;
        for (int at = begin; at < end; at++)
            if (value[at] > top) top = value[at];
        long sum = 0;
        for (int at = end - 1; at >= begin; at--) {
            value[at] -= top;
            sum += at & 7;
            running[at] = sum;
        }
    }
}
