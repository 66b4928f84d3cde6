// A step of a linear recurrence in N variables is a map: for each variable, N factors and a term.
template <typename T> struct Ring {
    __device__ static T absent() { return 0; }
    __device__ static T times(T factor, T value) { return factor * value; }
    __device__ static T plus(T a, T b) { return a + b; }
};
// An absent factor is no 0, since a NaN must not pass it. It is a NaN of its own, which no arithmetic ever sees.
template <> struct Ring<double> {
    __device__ static double absent() { return from_bits<double>(0x7FFABCDEULL << 32); }
    __device__ static bool is_absent(double a) { return to_bits(a) >> 32 == 0x7FFABCDE; }
    __device__ static double times(double factor, double value) {
        if (is_absent(factor) || is_absent(value)) return absent();
        // A product of many factors may overflow or vanish. A 0 or an infinity would have stayed one at every step.
        const double product = factor * value;
        return product != product && factor == factor ? copysign(1.0, factor) * value : product;
    }
    __device__ static double plus(double a, double b) { return is_absent(a) ? b : is_absent(b) ? a : a + b; }
};

template <int N, typename T> struct Map {
    typedef Ring<T> R;
    T at[N][N + 1];

    __device__ static Map identity() {
        Map map;
        for (int row = 0; row < N; row++)
            for (int column = 0; column <= N; column++) map.at[row][column] = row == column ? (T)1 : R::absent();
        return map;
    }
    __device__ static Map load(const T *entries) {
        Map map;
        for (int entry = 0; entry < N * (N + 1); entry++) map.at[entry / (N + 1)][entry % (N + 1)] = entries[entry];
        return map;
    }
    __device__ void store(T *entries) const {
        for (int entry = 0; entry < N * (N + 1); entry++) entries[entry] = at[entry / (N + 1)][entry % (N + 1)];
    }
    __device__ Map of_lane(int lane) const {
        Map map;
        for (int row = 0; row < N; row++)
            for (int column = 0; column <= N; column++) map.at[row][column] = shuffle_from(at[row][column], lane & 31);
        return map;
    }
    __device__ Map after(const Map &earlier) const {
        Map map;
        for (int row = 0; row < N; row++)
            for (int column = 0; column <= N; column++) {
                T sum = column == N ? at[row][N] : R::absent();
                for (int via = 0; via < N; via++) sum = R::plus(sum, R::times(at[row][via], earlier.at[via][column]));
                map.at[row][column] = sum;
            }
        return map;
    }
    __device__ void apply(T *result, const T *values) const {
        T sums[N];
        for (int row = 0; row < N; row++) {
            sums[row] = at[row][N];
            for (int via = 0; via < N; via++) sums[row] = R::plus(sums[row], R::times(at[row][via], values[via]));
        }
        for (int row = 0; row < N; row++) result[row] = sums[row];
    }
    // The maps of the earlier lanes, and then this one's.
    __device__ Map through_lane() const {
        const int lane = threadIdx.x % 32;
        Map map = *this;
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2) {
            const Map earlier = map.of_lane(lane - distance);
            if (lane >= distance) map = map.after(earlier);
        }
        return map;
    }
};

// Bit `row * N + column` of `sources` tells whether that factor is present.
template <int N, typename T> __device__ inline void round_maps(T *own, unsigned sources, T *total, bool is_first) {
    typedef Map<N, T> M;
    const int lane = threadIdx.x % 32;
    M map = M::load(own);
    for (int factor = 0; factor < N * N; factor++)
        if (!(sources >> factor & 1)) map.at[factor / N][factor % N] = Ring<T>::absent();
    map = map.through_lane();
    if (!is_first) map = map.after(M::load(total));
    const M earlier = map.of_lane(lane - 1);
    (lane ? earlier : is_first ? M::identity() : M::load(total)).store(own);
    map.of_lane(31).store(total);
}

template <int N, typename T> __device__ inline void apply_map(T *result, const T *map, const T *values) {
    Map<N, T>::load(map).apply(result, values);
}
