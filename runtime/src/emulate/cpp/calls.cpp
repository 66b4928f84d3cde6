// The functions that Rust calls. Whatever goes wrong inside one, a crash included, becomes its error text.

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#define LP_EMULATE_EXPORT extern "C" __attribute__((visibility("default")))

namespace lp_emulate {

int multiprocessors;
// The running program's functions, up to one with no name.
static const Function *functions;
static FILE *trace;
static char error[1024];
static sigjmp_buf on_failure;
static thread_local bool is_emulating;

static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static const int SIGNAL_COUNT = sizeof SIGNALS / sizeof *SIGNALS;
static struct sigaction earlier_actions[SIGNAL_COUNT];

void fail(const char *format, ...) {
    char cause[512], place[128] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (is_in_block)
        snprintf(place, sizeof place, ", block (%u, %u, %u), thread (%u, %u, %u)", blockIdx.x, blockIdx.y, blockIdx.z,
                 threadIdx.x, threadIdx.y, threadIdx.z);
    snprintf(error, sizeof error, "%s, in %s%s", cause, running_kernel ? running_kernel->name : "the launcher", place);
    siglongjmp(on_failure, 1);
}

static void restore_signals() {
    for (int at = 0; at < SIGNAL_COUNT; at++) sigaction(SIGNALS[at], &earlier_actions[at], nullptr);
}

static void on_signal(int signal, siginfo_t *info, void *) {
    // Another thread's fault happens again on return, and then reaches its own handler.
    if (!is_emulating) return restore_signals();
    if (signal == SIGFPE) fail("an integer division by zero, or one that overflows");
    if (signal == SIGILL || signal == SIGTRAP) fail("a subscript outside a local, shared or constant array");
    fail_access("an access", (const char *)info->si_addr);
}

// Returns the error text, or null.
template <typename Work> static const char *guarded(Work work) {
    static char signal_stack[256 << 10];
    stack_t stack = {}, earlier_stack;
    stack.ss_sp = signal_stack, stack.ss_size = sizeof signal_stack;
    sigaltstack(&stack, &earlier_stack);
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int at = 0; at < SIGNAL_COUNT; at++) sigaction(SIGNALS[at], &action, &earlier_actions[at]);
    error[0] = 0, running_kernel = nullptr, is_in_block = false, is_emulating = true;
    if (!sigsetjmp(on_failure, 0)) work();
    is_emulating = false;
    restore_signals();
    sigaltstack(&earlier_stack, nullptr);
    return error[0] ? error : nullptr;
}

// A 64-bit divisor has padding after its 20 bytes.
static unsigned unpadded_bytes(Parameter parameter) { return parameter.bytes < 20 ? parameter.bytes : 20; }

static void trace_argument(Parameter parameter, const unsigned char *bytes) {
    if (!parameter.is_pointer) {
        for (unsigned at = unpadded_bytes(parameter); at--;) fprintf(trace, "%02x", bytes[at]);
        return;
    }
    const char *pointer;
    memcpy(&pointer, bytes, sizeof pointer);
    const Allocation *const array = allocation_near(pointer);
    if (!array || !array->is_array) return (void)fputs("scratch", trace);
    int older_arrays = 0;
    for (const Allocation *older = array->next; older; older = older->next) older_arrays += older->is_array;
    fprintf(trace, "array%d+%td", older_arrays, pointer - array->start);
}

void launch(const void *address, dim3 grid, dim3 block, void **arguments) {
    const Function *kernel = functions;
    while (kernel->name && kernel->address != address) kernel++;
    if (!kernel->name) fail("a launch of a kernel that is not declared extern \"C\" at the start of a line");
    if (trace) {
        fprintf(trace, "%s grid=%u,%u,%u block=%u,%u,%u", kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z);
        for (unsigned at = 0; at < kernel->parameter_count; at++)
            fputc(' ', trace), trace_argument(kernel->parameters[at], (const unsigned char *)arguments[at]);
        fputc('\n', trace);
    }
    run_grid(kernel, grid, block, arguments);
}

static const Function *find(const char *name, const size_t *sizes, size_t count) {
    const Function *function = functions;
    while (function->name && strcmp(function->name, name)) function++;
    if (!function->name) fail("the program has no function %s", name);
    bool fits = count == function->parameter_count;
    for (size_t at = 0; fits && at < count; at++) fits = sizes[at] == unpadded_bytes(function->parameters[at]);
    if (!fits) fail("the arguments do not fit the parameters of %s", name);
    return function;
}

// How a call runs. `order` moves on with each block, and is handed back for the next call.
struct Settings {
    const Function *functions;
    const char *trace_path;
    unsigned long long order;
    int multiprocessors;
};

template <typename Work> static const char *run(Settings *settings, Work work) {
    functions = settings->functions, order_variant = settings->order, multiprocessors = settings->multiprocessors;
    trace = settings->trace_path ? fopen(settings->trace_path, "a") : nullptr;
    if (settings->trace_path && !trace) return "the launch trace cannot be written";
    const unsigned long long earlier = last_serial;
    const char *failure = guarded(work);
    for (const Allocation *at = allocations, *next; at && at->serial > earlier; at = next) {
        next = at->next;
        // A fault word stays until its fault is taken.
        if (at->bytes == sizeof(unsigned)) continue;
        release(at->start);
        if (!failure) failure = "the launcher did not free its scratch memory";
    }
    if (trace) fclose(trace);
    settings->order = order_variant;
    return failure;
}

LP_EMULATE_EXPORT void *lp_emulate_upload(const char *name, const void *data, size_t bytes, long long length,
                                          bool is_writable, bool moves) {
    return upload(name, data, bytes, length, is_writable, moves);
}

LP_EMULATE_EXPORT void lp_emulate_move(void *to, const void *from, size_t bytes) { move_bytes(to, from, bytes); }

LP_EMULATE_EXPORT void *lp_emulate_allocate(size_t bytes) { return allocate_scratch(bytes); }

LP_EMULATE_EXPORT void lp_emulate_release(void *memory) { release(memory); }

LP_EMULATE_EXPORT const char *lp_emulate_launch(Settings *settings, const char *name, const dim3 *grid,
                                                const dim3 *block, void **arguments, const size_t *sizes, size_t count) {
    return run(settings, [&] { launch(find(name, sizes, count)->address, *grid, *block, arguments); });
}

LP_EMULATE_EXPORT const char *lp_emulate_call(Settings *settings, const char *name, long long *result, void **arguments,
                                              const size_t *sizes, size_t count) {
    return run(settings, [&] { *result = find(name, sizes, count)->call(arguments); });
}

}  // namespace lp_emulate
