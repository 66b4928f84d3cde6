// The decision to offload, and the entry point. All times are in nanoseconds.

static const double START_UP = 350e6, LEAST_SAVING = 40e3, PER_COPY = 6e3;
// For each byte: a copy of pageable memory to the GPU or back, and the host's own work on what is not kept.
static const double PER_BYTE = 0.15, PER_STAGED_BYTE = 0.35;

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static bool is_forced;
static char *log_path;

static void before_fork(void) {
    if (is_inside) return;
    pthread_mutex_lock(&one_at_a_time);
    bring_back((Range){0, UINTPTR_MAX - PAGE}, true);
}

static void in_parent(void) {
    if (!is_inside) pthread_mutex_unlock(&one_at_a_time);
}

// A child cannot use its parent's CUDA.
static void in_child(void) {
    if (device_state == RUNNING) device_state = ABSENT, mirrors = NULL, may_keep = false, block_count = 0;
    in_parent();
}

// CUDA ends before the program's own exit handlers run.
static void before_exit(void) {
    if (is_inside) return;
    pthread_mutex_lock(&one_at_a_time);
    stop_keeping();
    device_state = ABSENT;
    pthread_mutex_unlock(&one_at_a_time);
}

static bool has_value(const char *variable, const char *value) { return getenv(variable) && !strcmp(getenv(variable), value); }

static void read_settings(void) {
    is_emulated = has_value("LOOPC_DEVICE", "emulate"), is_forced = has_value("LOOPC_OFFLOAD", "always");
    if (getenv("LOOPC_DEVICE") && !is_emulated && !has_value("LOOPC_DEVICE", "cuda") && !has_value("LOOPC_DEVICE", "")) {
        if (!has_value("LOOPC_DEVICE", "cpu")) fputs("loopc: LOOPC_DEVICE is not cuda, cpu or emulate, so the CPU runs everything\n", stderr);
        device_state = ABSENT;
    }
    if (getenv("LOOPC_LOG")) log_path = strdup(getenv("LOOPC_LOG"));
    pthread_atfork(before_fork, in_parent, in_child);
}

// Several regions may hold a loop.
static void write_log(struct __loopc_region *region) {
    static struct Logged {
        struct Logged *next;
        char text[];
    } *logged;
    FILE *const file = log_path && !region->is_logged ? fopen(log_path, "ae") : NULL;
    region->is_logged = true;
    if (!file) return;
    for (const char *const *loop = region->loops; *loop; loop++) {
        struct Logged *known = logged;
        while (known && strcmp(known->text, *loop)) known = known->next;
        if (known || !(known = malloc(sizeof *known + strlen(*loop) + 1))) continue;
        strcpy(known->text, *loop), known->next = logged, logged = known;
        fprintf(file, "%s, \"device\": \"%s\"}\n", *loop, is_emulated ? "emulate" : "cuda");
        fflush(file);
    }
    fclose(file);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

// Starting CUDA and moving data that then stays are paid once, and nothing tells how often a region will run. So the
// CPU runs it until what that has forgone would have paid for them.
static bool pays(const Job *job, double saving) {
    static double all_forgone, first_time;
    struct __loopc_region *const region = job->region;
    double investment = 0;
    for (const Piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++)
        saving -= (double)bytes_of(piece->range) * (PER_BYTE + PER_STAGED_BYTE) * (piece->is_written ? 2 : 1);
    EACH_KEPT(span, job) {
        Mirror *const mirror = mirror_holding(span->range);
        const size_t bytes = bytes_of(span->range), missing = mirror ? bytes_in_state(mirror, span->range, ON_HOST) : bytes;
        const size_t only_there = mirror ? bytes_in_state(mirror, span->range, ON_DEVICE) : 0;
        saving -= PER_COPY * (span->is_written ? 4 : 2);
        // The CPU would have to fetch what only the GPU has.
        investment += PER_BYTE * ((double)missing + (span->is_written ? (double)bytes - (double)only_there : 0) - (double)only_there);
    }
    if (saving <= LEAST(investment, 0)) return false;
    if (device_state == NOT_STARTED) {
        if (!first_time) first_time = now();
        const bool recurs = region->has_waited && LEAST(all_forgone, now() - first_time) > START_UP / 5;
        if (saving > START_UP + investment || (recurs && region->forgone + saving > investment)) return true;
        all_forgone += saving;
    } else if (saving > investment) {
        if (investment <= 0) region->patience = 0;
        return true;
    } else if (region->forgone > investment * (1 << region->patience)) {
        // If the host takes the data back each time, such tries become rare.
        region->patience = LEAST(region->patience + 1, 20), region->forgone = 0;
        return true;
    }
    region->forgone += saving, region->has_waited = true;
    return false;
}

static bool prepare(struct __loopc_region *region, Visit *visit) {
    struct __loopc_library *const library = region->library;
    if (device_state == NOT_STARTED) {
        device_state = (is_emulated ? start_machine(library) : start_driver()) ? RUNNING : ABSENT;
        if (device_state == ABSENT || (may_keep && !catch_faults())) stop_keeping();
    }
    if (device_state == ABSENT) return false;
    take_context(visit);
    if (!library->handle) library->handle = load_image(library->kernels, library->kernel_bytes, RTLD_LOCAL);
    if (library->handle && !region->run) region->run = dlsym(library->handle, is_emulated ? "lp_emulate_functions" : region->name);
    library->is_broken = !region->run;
    return region->run;
}

static Outcome attempt(Job *job, double saving, Visit *visit) {
    if (!lay_out(job) || !(is_forced || pays(job, saving))) return REFUSED;
    const bool could_keep = may_keep, is_first = !job->region->run;
    if (!prepare(job->region, visit)) return REFUSED;
    if (could_keep != may_keep) {
        free(job->pieces), job->piece_count = 0;
        if (!place_spans(job)) return REFUSED;
    }
    const Outcome outcome = run_job(job);
    // Handlers run last to first, and a launcher's first call registers CUDA's own.
    if (is_first) atexit(before_exit);
    if (outcome == LEFT_ARRAY && job->may_reach_further && job->region->reach < 4) return job->region->reach++, LEFT_ARRAY;
    if (outcome == DONE) return job->region->refusals = 0, DONE;
    // The data has moved for nothing, and probably would again.
    job->region->refusals = LEAST(job->region->refusals + 1, 20);
    job->region->calls_to_skip = is_forced ? 0 : 1 << job->region->refusals;
    return REFUSED;
}

static bool offload(Job job, double saving, Visit *visit) {
    struct __loopc_region *const region = job.region;
    const bool is_off = device_state == ABSENT || region->library->is_broken || is_emulated != !!region->library->machine;
    region->least_saving = is_off ? __builtin_inf() : is_forced ? -__builtin_inf() : LEAST_SAVING;
    // Kernels round to nearest, and never trap.
    const bool is_usual = (visit->flags & 0x7F80) == 0x1F80;
    if (!(saving > region->least_saving) || !is_usual) return false;
    if (region->calls_to_skip) return region->calls_to_skip--, false;
    Outcome outcome;
    do {
        Job fresh = job;
        outcome = attempt(&fresh, saving, visit);
        free(fresh.placed), free(fresh.spans), free(fresh.pieces);
    } while (outcome == LEFT_ARRAY);
    if (outcome == DONE) write_log(region);
    return outcome == DONE;
}

int __loopc_offload_1(struct __loopc_region *region, struct __loopc_argument *arguments, const struct __loopc_cell *cells, double saving) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    // A signal's handler may run while a region does.
    if (is_inside) return 0;
    Visit visit = enter();
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_once(&once, read_settings);
    // With a GPU busy for one thread, the next waits. Its CPU would most likely take longer.
    pthread_mutex_lock(&one_at_a_time);
    const bool has_run = offload((Job){.region = region, .arguments = arguments, .cells = cells}, saving, &visit);
    pthread_mutex_unlock(&one_at_a_time);
    pthread_setcancelstate(cancellation, NULL);
    leave(visit);
    return has_run;
}
