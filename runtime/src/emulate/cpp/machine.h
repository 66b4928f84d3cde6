// What an emulated program and the machine that runs it know of each other.

#include <stddef.h>
#include <stdio.h>
#include <string.h>

struct uint3 {
    unsigned x, y, z;
};
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#pragma GCC visibility push(default)
namespace lp_emulate {

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

struct Parameter {
    unsigned bytes;
    bool is_pointer;
};

// A kernel, or a host function that the file exports.
struct Function {
    const char *name;
    const void *address;
    unsigned max_threads;
    long long (*call)(void **arguments);
    const Parameter *parameters;
    unsigned parameter_count;
};

enum class WarpOperation { SYNC, BALLOT, SHUFFLE };

extern int multiprocessors;
// Differs from block to block.
extern long long block_serial;

void launch(const void *kernel, dim3 grid, dim3 block, void **arguments);
void barrier(int line);
unsigned long long meet_warp(WarpOperation operation, unsigned mask, unsigned long long value, int source_lane);
int lane();
void yield();
// Lets further blocks start while this one spins.
void run_blocks_together();
void share(void *memory, size_t bytes);

void *allocate_scratch(size_t bytes);
void release(void *memory);
// Negative if the caller did not say.
long long length_of(const void *array);

// Ends the call into the emulator with an error.
[[noreturn]] void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace lp_emulate
#pragma GCC visibility pop
