// The GPU through its driver, or the emulator. All work is on the default stream of the primary context.

static enum { NOT_STARTED, RUNNING, ABSENT } device_state;
static bool is_emulated;

static struct {
    void *context;
    int (*push)(void *), (*pop)(void **), (*wait)(void);
    int (*allocate)(Address *, size_t), (*release)(Address);
    int (*upload)(Address, const void *, size_t), (*download)(void *, Address, size_t), (*copy)(Address, Address, size_t);
} driver;

static struct {
    void *(*allocate)(size_t);
    void (*release)(void *);
    const char *(*call)(void *settings, const char *name, long long *result, void **arguments, const size_t *sizes, size_t count);
} machine;

#define FIND(library, name, pointer) (*(void **)&(pointer) = dlsym(library, name))

// The descriptor stays open, since the loader would take another library of the same path for this one.
static void *load_image(const char *image, size_t bytes, int mode) {
    const int file = memfd_create("loopc", MFD_CLOEXEC);
    if (file < 0) return NULL;
    char path[64];
    // A debugger opens this path too, and would take `self` for itself.
    char process[24] = "";
    if (readlink("/proc/self", process, sizeof process - 1) < 0) strcpy(process, "self");
    snprintf(path, sizeof path, "/proc/%s/fd/%d", process, file);
    void *const library = write(file, image, bytes) == (ssize_t)bytes ? dlopen(path, RTLD_NOW | mode) : NULL;
    if (!library) close(file);
    return library;
}

static bool start_machine(const struct __loopc_library *first) {
    void *const library = load_image(first->machine, first->machine_bytes, RTLD_GLOBAL);
    return library && FIND(library, "lp_emulate_allocate", machine.allocate) &&
           FIND(library, "lp_emulate_release", machine.release) && FIND(library, "lp_emulate_call", machine.call);
}

static bool start_driver(void) {
    void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*init)(unsigned), (*find)(int *, int), (*retain)(void **, int), gpu;
    return library && FIND(library, "cuInit", init) && FIND(library, "cuDeviceGet", find) &&
           FIND(library, "cuDevicePrimaryCtxRetain", retain) && FIND(library, "cuCtxPushCurrent_v2", driver.push) &&
           FIND(library, "cuCtxPopCurrent_v2", driver.pop) && FIND(library, "cuCtxSynchronize", driver.wait) &&
           FIND(library, "cuMemAlloc_v2", driver.allocate) && FIND(library, "cuMemFree_v2", driver.release) &&
           FIND(library, "cuMemcpyHtoD_v2", driver.upload) && FIND(library, "cuMemcpyDtoH_v2", driver.download) &&
           FIND(library, "cuMemcpyDtoD_v2", driver.copy) && !init(0) && !find(&gpu, 0) && !retain(&driver.context, gpu);
}

// Brackets calls of the device, and keeps them from showing in the program's `errno`, flags and own CUDA context.
typedef struct {
    int error;
    unsigned flags;
    bool was_inside, has_context;
} Visit;

static Visit enter(void) {
    const Visit visit = {errno, _mm_getcsr(), is_inside, false};
    is_inside = true;
    return visit;
}

static void take_context(Visit *visit) {
    if (!is_emulated && !visit->has_context) visit->has_context = !driver.push(driver.context);
}

static void leave(Visit visit) {
    void *context;
    if (visit.has_context) driver.pop(&context);
    is_inside = visit.was_inside, errno = visit.error;
    _mm_setcsr(visit.flags);
}

// 0 if there is no room.
static Address device_allocate(size_t bytes) {
    Address memory;
    return is_emulated ? (Address)machine.allocate(bytes) : driver.allocate(&memory, bytes) ? 0 : memory;
}

static void device_release(Address memory) {
    if (is_emulated)
        machine.release((void *)memory);
    else
        driver.release(memory);
}

static bool emulated_copy(Address to, Address from, size_t bytes) { return memcpy((void *)to, (void *)from, bytes); }

static bool upload(Address to, Address from, size_t bytes) {
    return is_emulated ? emulated_copy(to, from, bytes) : !driver.upload(to, (void *)from, bytes);
}

static bool download(Address to, Address from, size_t bytes) {
    return is_emulated ? emulated_copy(to, from, bytes) : !driver.download((void *)to, from, bytes);
}

static bool copy_on_device(Address to, Address from, size_t bytes) {
    return is_emulated ? emulated_copy(to, from, bytes) : !driver.copy(to, from, bytes);
}

// What NAME_run returns. A refusal comes before any kernel has started.
typedef enum { DONE, REFUSED, LEFT_ARRAY, FAILED } Outcome;

static Outcome run_launcher(struct __loopc_region *region, Address *values, const char **cause) {
    if (!is_emulated) {
        const Outcome outcome = ((int (*)(Address *, const char **))region->run)(values, cause);
        if (outcome == REFUSED || !driver.wait()) return outcome;
        *cause = "a kernel has failed";
        return FAILED;
    }
    static struct {
        const void *functions;
        const char *trace_path;
        unsigned long long order;
        int multiprocessors;
    } settings = {.multiprocessors = 4};
    settings.functions = region->run;
    long long outcome;
    const char *const stop = machine.call(&settings, region->name, &outcome, (void *[]){&values, &cause}, (size_t[]){8, 8}, 2);
    // The emulator stops only at a fault of loopc's, which a quiet run on the CPU would hide.
    if (stop) give_up(region->place, "the emulator stopped", stop);
    return (Outcome)outcome;
}
