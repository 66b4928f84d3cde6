// Calls each function of shapes.c as gcc built it, and through its launcher, and compares all that they leave.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.h"
#include "shapes.h"

extern "C" {
extern int calls, offsets[4];
extern float gain;
long walk(const int *, const int *, int *);
summary move(int, particle *, Affine);
void relax(Field *, int);
void flip(int, int, float **, float **);
void amplify(int, const float *, float *, float *);
void mirror(const int *, const void *, void *);
void halve(int, const void *, void *);
}

#define CHECK(holds) ((holds) ? (void)0 : (void)(printf("line %d: %s\n", __LINE__, #holds), exit(1)))

// The same numbers on both sides. They are small integers, so that no result is rounded.
template <typename T> struct Both {
    std::vector<T> host;
    T *device;
    explicit Both(const std::vector<T> &values) : host(values) {
        CHECK(!cudaMalloc((void **)&device, host.size() * sizeof(T)));
        CHECK(!cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    }
    static Both of(int n, int seed) {
        std::vector<T> values(n);
        for (int i = 0; i < n; i++) values[i] = (T)((i * 37 + seed * 11) % 101);
        return Both(values);
    }
    bool agree() const {
        std::vector<T> got(host.size());
        CHECK(!cudaMemcpy(got.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
        return !memcmp(got.data(), host.data(), host.size() * sizeof(T));
    }
};

static void pointers_and_results(int n) {
    auto in = Both<int>::of(n + 5, 1), out = Both<int>::of(n, 2);
    Both<long> sum({0});
    sum.host[0] = walk(&in.host[2], &in.host[2 + n], out.host.data());
    CHECK(!walk_launch(in.device + 2, in.device + 2 + n, out.device, sum.device, nullptr));
    CHECK(out.agree() && sum.agree());
    long on_host = -1;
    CHECK(!walk_launch(in.device, in.device, out.device, &on_host, nullptr) && on_host == 0);
}

static void structs(int n) {
    std::vector<particle> start(n);
    memset(start.data(), 0x77, n * sizeof(particle));
    for (int i = 0; i < n; i++) {
        start[i].x = i % 5, start[i].v = i % 3, start[i].hits = i % 7, start[i].energy = i;
        __real__ start[i].phase = 1 + i % 4, __imag__ start[i].phase = 2;
    }
    Both<particle> p(start);
    summary wanted = move(n, p.host.data(), {2, -1}), got;
    CHECK(!move_launch(n, p.device, Affine{2, -1}, &got, nullptr));
    CHECK(p.agree() && got.count == wanted.count && got.total == wanted.total);
}

static void swaps(int n, int steps, bool has_bias) {
    auto a = Both<float>::of(3 * n, 1), b = Both<float>::of(3 * n, 2), bias = Both<float>::of(3 * n, 3);
    Field host = {{3, n}, 10, has_bias ? bias.host.data() : nullptr, a.host.data(), b.host.data()};
    Field device = {{3, n}, 10, has_bias ? bias.device : nullptr, a.device, b.device};
    relax(&host, steps);
    CHECK(!relax_launch(&device, steps, nullptr));
    CHECK(a.agree() && b.agree() && device.sweeps == host.sweeps);
    CHECK((device.now == a.device) == (host.now == a.host.data()) && device.next != device.now);
}

// Row i of the two tables starts at these multiples of `m`, in one block. Returns the launcher's code.
template <typename From, typename To> static int tables(int n, int m, From from, To to) {
    auto block = Both<float>::of(4 * n * m, 1);
    std::vector<float *> host[2], device[2];
    for (int i = 0; i < n; i++)
        for (int side = 0; side < 2; side++) {
            host[side].push_back(&block.host[(side ? to(i) : from(i)) * m]);
            device[side].push_back(block.device + (side ? to(i) : from(i)) * m);
        }
    const int code = flip_launch(n, m, device[0].data(), Both<float *>(device[1]).device, nullptr);
    if (!code) flip(n, m, host[0].data(), host[1].data());
    CHECK(block.agree());
    return code;
}

static void globals(int n) {
    auto x = Both<float>::of(n, 1), y = Both<float>::of(n, 2), copy = Both<float>::of(n, 3);
    auto table = Both<int>::of(4, 4);
    int count = calls = 5;
    std::copy(table.host.begin(), table.host.end(), offsets);
    for (bool copies : {false, true}) {
        amplify(n, x.host.data(), y.host.data(), copies ? copy.host.data() : nullptr);
        CHECK(!amplify_launch(n, x.device, y.device, copies ? copy.device : nullptr, &count, gain, table.device, nullptr));
        CHECK(y.agree() && copy.agree() && count == calls);
    }
    CHECK(amplify_launch(1, x.device, y.device, nullptr, &count, 7, table.device, nullptr) == LOOPC_GUARD);
    CHECK(y.agree() && count == calls);
}

static void sizes_and_twins(int n, int m) {
    Both<int> dims({n, m});
    auto from = Both<double>::of(2 * n * m, 1), to = Both<double>::of(2 * n * m, 2);
    for (auto *source : {&from, &to}) {
        mirror(dims.host.data(), source->host.data(), to.host.data());
        CHECK(!mirror_launch(dims.device, source->device, to.device, nullptr) && to.agree());
    }
    std::vector<unsigned short> all(0x7C01);
    for (size_t bits = 0; bits < all.size(); bits++) all[bits] = (unsigned short)(bits | bits % 3 / 2 << 15);
    Both<unsigned short> halves(all);
    halve((int)all.size(), halves.host.data(), halves.host.data());
    CHECK(!halve_launch((int)all.size(), halves.device, halves.device, nullptr) && halves.agree());
    auto x = Both<float>::of(n, 1);
    CHECK(shift_launch(n, x.device, x.device, nullptr) == LOOPC_OVERLAP && x.agree());
}

int main() {
    for (int n : {2, 38, 1100}) {
        pointers_and_results(n), structs(n), globals(n), sizes_and_twins(n, 5);
        swaps(n, 3, true), swaps(n, 2, false);
    }
    const int n = 9, m = 13;
    CHECK(!tables(n, m, [](int i) { return i; }, [](int i) { return n + i; }));
    CHECK(!tables(n, m, [](int i) { return 2 * i; }, [](int i) { return 2 * i + 1; }));
    CHECK(!tables(n, m, [](int i) { return i / 2; }, [](int i) { return n + i * 4 % n; }));
    CHECK(tables(n, m, [](int i) { return i; }, [](int i) { return n + i / 2; }) == LOOPC_OVERLAP);
    CHECK(tables(n, m, [](int i) { return i * 4 % n; }, [](int i) { return i; }) == LOOPC_OVERLAP);
    puts("all agree");
}
