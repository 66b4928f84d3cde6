// The library is one translation unit: this file, interface.h, and the others in the order of mod.rs.

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <xmmintrin.h>

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))

// An address on the host or on the device.
typedef uintptr_t Address;

enum { PAGE = 4096, ALIGNMENT = 256 };

static Address round_down(Address address, size_t unit) { return address / unit * unit; }
static Address round_up(Address address, size_t unit) { return round_down(address + unit - 1, unit); }

// Whether this thread is in the library, or in CUDA on its behalf. The compiler does not know that calls of the C
// library lead to the hooks, which read it.
static __thread volatile bool is_inside;

static _Noreturn void give_up(const char *place, const char *what, const char *cause) {
    fprintf(stderr, "%s: loopc: %s: %s\n%s: loopc: LOOPC_DEVICE=cpu runs the program without the GPU\n", place, what, cause, place);
    _exit(70);
}
