// runner REFERENCE.so GENERATED.so NAME...
//
// Runs each case of the named programs from both libraries, and prints one line for it: the name, a word for the
// outcome, and details. After a hang or an error of the GPU it ends. The emulator's source, or CUDA's header, and
// argument.h come before this file.

#include <dlfcn.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

enum { MOST_ARGUMENTS = 256, MOST_KERNELS = 256, GUARD_FAILED = 1, FAULT = 100, FENCE = 0x5b, FENCE_BYTES = 16384 };
// Beyond its fences a reference traps, rather than overwrite the runner's own memory.
static const size_t MOAT_BYTES = 1 << 24;
static const int REFERENCE_SECONDS = 2, DEVICE_SECONDS = 180;

static void *reference_library, *generated_library;
static const char *program;
static const void *launched[MOST_KERNELS];
static int launched_count;
static volatile bool is_in_reference;
static sigjmp_buf on_trap;

static void report(const char *outcome, const char *details) { dprintf(1, "%s %s %s\n", program, outcome, details); }

[[noreturn]] static void give_up(const char *outcome, const char *details) { report(outcome, details), _exit(1); }

template <typename T> static T exported(void *library, const char *suffix) {
    char name[256];
    snprintf(name, sizeof name, "%s_%s", program, suffix);
    return (T)dlsym(library, name);
}

extern "C" void lp_note_launch(const void *kernel) {
    for (int at = 0; at < launched_count; at++)
        if (launched[at] == kernel) return;
    if (launched_count < MOST_KERNELS) launched[launched_count++] = kernel;
}

#ifdef __CUDACC__

static void check(cudaError_t error) {
    if (error != cudaSuccess) give_up("stopped", cudaGetErrorString(error));
}

static char *upload(const lp_argument &array, const char *data, size_t bytes) {
    char *memory;
    check(cudaMalloc(&memory, bytes + 16));
    memory += (size_t)data % 16;
    return check(cudaMemcpy(memory, data, bytes, cudaMemcpyDefault)), memory;
}

static void download_and_free(char *data, char *memory, size_t bytes) {
    check(cudaMemcpy(data, memory, bytes, cudaMemcpyDefault));
    check(cudaFree(memory - (size_t)memory % 16));
}

template <typename Work> static const char *on_device(Work work) {
    return work(), check(cudaDeviceSynchronize()), nullptr;
}

// The generated library has its own copy of the CUDA runtime, and only that knows its kernels.
static const char *kernel_name(const void *kernel) {
    return ((const char *(*)(const void *))dlsym(generated_library, "lp_kernel_name"))(kernel);
}

#else

static char *upload(const lp_argument &array, const char *data, size_t bytes) {
    // As on a GPU, the launcher does not learn how long a pointer's array is.
    return (char *)lp_emulate::upload(array.name, data, bytes, -1, !array.is_const, false);
}

static void download_and_free(char *data, char *memory, size_t bytes) {
    memcpy(data, memory, bytes), lp_emulate::release(memory);
}

template <typename Work> static const char *on_device(Work work) {
    static lp_emulate::Settings settings;
    settings.functions = (const lp_emulate::Function *)dlsym(generated_library, "lp_emulate_functions");
    settings.multiprocessors = *exported<const int *>(reference_library, "multiprocessors");
    settings.order = 0;
    return lp_emulate::run(&settings, work);
}

static const char *kernel_name(const void *kernel) {
    const lp_emulate::Function *function = lp_emulate::functions;
    while (function->address != kernel) function++;
    return function->name;
}

#endif

static void on_signal(int signal) {
    if (is_in_reference) siglongjmp(on_trap, 1);
    give_up(signal == SIGPROF ? "hang" : "stopped", strsignal(signal));
}

// It counts processor time, so a busy machine makes no hang.
static void allow_seconds(int seconds) {
    const itimerval timer = {{0, 0}, {seconds, 0}};
    setitimer(ITIMER_PROF, &timer, nullptr);
}

static void put(const lp_argument &of, char *place, double value) {
    const float single = value;
    const long long whole = value;
    memcpy(place, of.kind != 'f' ? (const void *)&whole : of.size == 4 ? (const void *)&single : &value, of.size);
}

static long double get(const lp_argument &of, const char *place) {
    if (of.kind == 'f') return of.size == 4 ? *(const float *)place : *(const double *)place;
    uint64_t bits = 0;
    memcpy(&bits, place, of.size);
    const int spare = 64 - 8 * of.size;
    return of.kind == 'i' ? (long double)((int64_t)(bits << spare) >> spare) : (long double)bits;
}

// The contents depend on the array's name alone, so they stay as they are while a program shrinks.
static void fill(const lp_argument &array, char *data) {
    uint64_t state = 1;
    for (const char *letter = array.name; *letter; letter++) state = state * 131 + *letter;
    double *const values = new double[array.length];
    for (long long at = 0; at < array.length; at++) {
        state = (state ^ state >> 29) * 6364136223846793005u + 1442695040888963407u;
        const double offset = (array.high - array.low) * ((state >> 11) / 0x1p53);
        values[at] = array.low + (array.kind == 'f' && array.manner != LP_WHOLE ? offset : (long long)offset);
    }
    const auto compare = [](const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); };
    if (array.manner == LP_SORTED) qsort(values, array.length, sizeof *values, compare);
    for (long long at = 0; at < array.length; at++) put(array, data + at * array.size, values[at]);
    delete[] values;
}

// One argument, for the reference and for the device.
struct Value {
    size_t bytes, mapped;
    char *block = nullptr, *wanted, *got, *copy = nullptr;
    alignas(8) char for_reference[8], for_device[8];

    ~Value() {
        if (block) munmap(block - MOAT_BYTES, mapped);
        free(copy);
    }

    void make(const lp_argument &of) {
        if (of.manner == LP_SCALAR) return put(of, for_reference, of.low), put(of, for_device, of.low);
        bytes = of.length * of.size;
        const size_t padded = bytes / 16 * 16 + 32, fenced = padded + 2 * FENCE_BYTES;
        mapped = fenced + 2 * MOAT_BYTES;
        block = (char *)mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + MOAT_BYTES;
        if (mprotect(block, fenced, PROT_READ | PROT_WRITE)) give_up("stopped", "no memory for an array");
        memset(block, FENCE, fenced), copy = (char *)aligned_alloc(16, padded);
        wanted = block + FENCE_BYTES, got = copy + (of.is_misaligned ? of.size : 0);
        fill(of, wanted), memcpy(got, wanted, bytes);
        // gcc checks no subscript against an extent of 0, so such an array has no memory.
        *(char **)for_reference = bytes ? wanted : nullptr;
    }

    // gcc checks no access through a pointer.
    bool is_overrun() const {
        for (size_t at = 0; block && at < FENCE_BYTES; at++)
            if (block[at] != FENCE || wanted[bytes + at] != FENCE) return true;
        return false;
    }

    bool differs(const lp_argument &of, char (&details)[4096]) const {
        const bool tells_zeros_apart = *exported<const int *>(reference_library, "tells_zeros_apart");
        for (long long at = 0; block && at < of.length; at++) {
            const long double a = get(of, got + at * of.size), b = get(of, wanted + at * of.size);
            if (a != b ? a == a || b == b : tells_zeros_apart && __builtin_signbit(a) != __builtin_signbit(b))
                return snprintf(details, sizeof details, "%s[%lld] is %.21Lg and not %.21Lg", of.name, at, a, b);
        }
        return false;
    }
};

// Why the case has no single right result, or null.
static const char *run_reference(void **arguments) {
    if (sigsetjmp(on_trap, 1)) return is_in_reference = false, "it traps or takes too long";
    allow_seconds(REFERENCE_SECONDS), feclearexcept(FE_ALL_EXCEPT), is_in_reference = true;
    exported<void (*)(void **)>(reference_library, "reference")(arguments);
    is_in_reference = false;
    return fetestexcept(FE_INEXACT) && !*exported<const int *>(reference_library, "is_strict") ? "it rounds" : nullptr;
}

static void run_case(const lp_argument *arguments, int count) {
    Value values[MOST_ARGUMENTS];
    void *for_reference[MOST_ARGUMENTS], *for_device[MOST_ARGUMENTS];
    allow_seconds(DEVICE_SECONDS);
    for (int at = 0; at < count; at++)
        values[at].make(arguments[at]), for_reference[at] = values[at].for_reference, for_device[at] = values[at].for_device;
    if (const char *why = run_reference(for_reference)) return report("invalid", why);
    for (int at = 0; at < count; at++)
        if (values[at].is_overrun()) return report("invalid", "it writes outside an array");
    const auto launch = exported<int (*)(void **)>(generated_library, "run");
    if (!launch) return report("valid", "");

    allow_seconds(DEVICE_SECONDS);
    for (int at = 0; at < count; at++)
        if (values[at].block) *(char **)for_device[at] = upload(arguments[at], values[at].got, values[at].bytes);
    int status = launched_count = 0;
    const char *const failure = on_device([&] {
        const auto fault = exported<int (*)(void *)>(generated_library, "fault");
        if (!(status = launch(for_device)) && fault && fault(nullptr)) status = FAULT;
    });
    for (int at = 0; at < count; at++)
        if (values[at].block) download_and_free(values[at].got, *(char **)for_device[at], values[at].bytes);

    if (failure) return report("stopped", failure);
    if (status == FAULT) return report("refused", "a subscript is said to leave its array");
    if (status) return report(status == GUARD_FAILED ? "guarded" : "refused", exported<const char *(*)()>(generated_library, "error")());
    char details[4096] = "";
    for (int at = 0; at < count; at++)
        if (values[at].differs(arguments[at], details)) return report("wrong", details);
    for (int at = 0, end = 0; at < launched_count && end < 3000; at++)
        end += snprintf(details + end, sizeof details - end, "%s ", kernel_name(launched[at]));
    report("agrees", details);
}

int main(int count, char **words) {
    if (!(reference_library = dlopen(words[1], RTLD_NOW)) || !(generated_library = dlopen(words[2], RTLD_NOW)))
        return fprintf(stderr, "%s\n", dlerror()), 2;
    const int signals[] = {SIGILL, SIGTRAP, SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGPROF};
    for (const int number : signals) signal(number, on_signal);
    for (int word = 3; word < count; word++) {
        program = words[word];
        const auto describe = exported<int (*)(int, lp_argument *)>(reference_library, "case");
        lp_argument arguments[MOST_ARGUMENTS];
        for (int index = 0, length; (length = describe(index, arguments)) >= 0; index++) run_case(arguments, length);
    }
}
