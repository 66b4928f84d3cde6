// Moves a job's data, runs its launcher, and either hands the results over or leaves the program's memory as it was.

// Device memory for results, for what is copied, and for what may have to be restored. It only grows.
static Address stage;
static size_t stage_bytes;

#define EACH_KEPT(span, job) \
    for (const Span *span = (job)->spans; span < (job)->spans + (job)->span_count; span++) \
        if (bytes_of(span->home.range))

// Whether the span has data that only the device has, and that the kernels may overwrite.
static bool is_at_risk(const Span *span) {
    return span->is_written && bytes_in_state(mirror_holding(span->range), span->range, ON_DEVICE);
}

static bool find_room(Job *job) {
    EACH_KEPT(span, job) if (!add_mirror(span->home, job->region->place)) return false;
    size_t bytes = job->staged_bytes;
    EACH_KEPT(span, job) if (job->region->tests_subscripts && is_at_risk(span)) bytes += bytes_of(span->range);
    if (bytes <= stage_bytes) return true;
    if (stage) device_release(stage);
    stage = device_allocate(bytes), stage_bytes = stage ? bytes : 0;
    return stage;
}

static void give_room_back(void) {
    retire_all();
    for (int at = 0; at < SPARES; at++) release_spare(at);
    if (stage) device_release(stage);
    stage = stage_bytes = 0;
}

static void add_edges(Job *job) {
    EACH_KEPT(span, job) {
        const Mirror *const mirror = mirror_holding(span->range);
        const Range edges[] = {{0, mirror->pages.low}, {GREATEST(mirror->pages.low, mirror->pages.high), UINTPTR_MAX}};
        for (int side = 0; side < 2; side++) {
            const Range edge = common(span->range, edges[side]);
            add_piece(job, edge, job->image_bytes, on_device(mirror, edge.low), span->is_written);
        }
    }
}

// The part of the stage that has pieces, or written ones.
static Range staged_part(const Job *job, bool only_written) {
    Range part = {UINTPTR_MAX, 0};
    for (const Piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++)
        if (!piece->device && (piece->is_written || !only_written)) part = hull(part, (Range){piece->at, piece->at + bytes_of(piece->range)});
    return part;
}

static bool send_data(const Job *job, char *image) {
    for (const Piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++) {
        if (piece->device) memcpy(image + piece->at, (void *)piece->range.low, bytes_of(piece->range));
        if (piece->device ? !upload(piece->device, (Address)image + piece->at, bytes_of(piece->range))
                          : read_safely(image + piece->at, piece->range) != bytes_of(piece->range))
            return false;
    }
    const Range part = staged_part(job, false);
    if (bytes_of(part) && !upload(stage + part.low, (Address)image + part.low, bytes_of(part))) return false;
    EACH_KEPT(span, job) if (!change(mirror_holding(span->range), span->range, ON_HOST, ON_BOTH)) return false;
    return true;
}

// Saves what is at risk behind the staged data, or restores it.
static bool back_up(const Job *job, bool restores) {
    Address copy = stage + job->staged_bytes;
    EACH_KEPT(span, job) if (is_at_risk(span)) {
        const Address data = on_device(mirror_holding(span->range), span->range.low);
        if (!job->region->tests_subscripts) return !restores;
        if (!copy_on_device(restores ? data : copy, restores ? copy : data, bytes_of(span->range))) return false;
        copy += bytes_of(span->range);
    }
    return true;
}

static Address value_for(const Job *job, int at) {
    const struct __loopc_parameter *const parameter = &job->region->parameters[at];
    const Placed *const placed = &job->placed[at];
    switch (parameter->kind) {
    case __loopc_scalar: return (Address)job->arguments[at].value.count;
    case __loopc_same: return value_for(job, parameter->other);
    case __loopc_first_column: return job->placed[parameter->other].first_column;
    case __loopc_extent: return (Address)job->placed[parameter->other].extents[parameter->depth];
    case __loopc_result: return stage + 8 * (size_t)at;
    default: return placed->kept ? on_device(mirror_holding(placed->kept->range), placed->origin) : stage + placed->staged;
    }
}

static bool fetch_results(const Job *job, char *after) {
    bool has_results = false;
    for (int at = 0; at < job->region->parameter_count; at++) has_results |= job->region->parameters[at].kind == __loopc_result;
    if (has_results && !download((Address)after, stage, 8 * (size_t)job->region->parameter_count)) return false;
    for (const Piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++)
        if (piece->device && piece->is_written && !download((Address)after + piece->at, piece->device, bytes_of(piece->range))) return false;
    const Range part = staged_part(job, true);
    return !bytes_of(part) || download((Address)after + part.low, stage + part.low, bytes_of(part));
}

static inline void store_changes(char *to, const char *before, const char *after, size_t bytes, size_t grain) {
    size_t at = 0;
    for (; at + grain <= bytes; at += grain)
        if (memcmp(before + at, after + at, grain)) memcpy(to + at, after + at, grain);
    for (; at < bytes; at++)
        if (before[at] != after[at]) to[at] = after[at];
}

static void hand_over(const Job *job, const char *before, const char *after) {
    EACH_KEPT(span, job) {
        Mirror *const mirror = mirror_holding(span->range);
        memset(mirror->faults, 0, sizeof mirror->faults);
        if (span->is_written) mirror->place = job->region->place, change(mirror, span->range, ON_BOTH, ON_DEVICE);
    }
    bool is_coarse = true;
    for (int at = 0; at < job->region->parameter_count; at++) {
        const struct __loopc_parameter *const parameter = &job->region->parameters[at];
        if (parameter->kind == __loopc_result) memcpy(job->arguments[at].value.bytes, after + 8 * at, 8);
        is_coarse &= !parameter->is_written || parameter->grain >= 4;
    }
    for (const Piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++) {
        char *const to = (char *)piece->range.low;
        if (piece->is_written && is_coarse && piece->range.low % 4 == 0)
            store_changes(to, before + piece->at, after + piece->at, bytes_of(piece->range), 4);
        else if (piece->is_written)
            store_changes(to, before + piece->at, after + piece->at, bytes_of(piece->range), 1);
    }
}

static void undo(const Job *job, const char *cause) {
    if (!back_up(job, true)) give_up(job->region->place, "these loops failed after they had overwritten their data", cause);
    EACH_KEPT(span, job) if (span->is_written) change(mirror_holding(span->range), span->range, ON_BOTH, ON_HOST);
}

static Outcome run_job(Job *job) {
    if (!find_room(job)) {
        give_room_back();
        if (!find_room(job)) return give_room_back(), REFUSED;
    }
    add_edges(job);
    const int count = job->region->parameter_count;
    char *const before = malloc(job->image_bytes), *const after = malloc(job->image_bytes);
    Address *const values = malloc(((size_t)count + 1) * sizeof *values);
    Outcome outcome = REFUSED;
    if (before && after && values && send_data(job, before) && back_up(job, false)) {
        const char *cause = "the results cannot be fetched";
        for (int at = 0; at < count; at++) values[at] = value_for(job, at);
        outcome = run_launcher(job->region, values, &cause);
        if (outcome == DONE && !fetch_results(job, after)) outcome = FAILED;
        if (outcome == DONE) hand_over(job, before, after);
        else if (outcome != REFUSED) undo(job, cause);
    }
    free(before), free(after), free(values);
    return outcome;
}
