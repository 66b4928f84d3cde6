// Works out which host memory one call of a region uses, whether it may run, and where each part goes on the device.

// An array, the evenly spaced rows of a table, or one other row.
typedef struct {
    Range range;
    int argument;
    bool is_written, is_table, is_guess;
    // A row that is packed with the others goes this far into its table's copy.
    bool is_packed;
    size_t offset;
    // The distance of rows that have nothing but the allocator's headers between them, or 0.
    size_t pitch;
    // What stays on the device with it. The range is empty if it is copied for this call alone.
    Home home;
} Span;

// Memory that is copied for this call. It lies at `at` in the host's image, and at `device`, or else at `at` in the
// stage. Of a written piece only the numbers that changed go back, since other threads may own the others.
typedef struct {
    Range range;
    size_t at;
    Address device;
    bool is_written;
} Piece;

typedef struct {
    // Where the array's element 0 would be on the host, and for one that is copied also in the stage.
    Address origin, staged;
    long extents[3];
    size_t packed_bytes, first_column;
    const Span *kept;
} Placed;

typedef struct {
    struct __loopc_region *region;
    struct __loopc_argument *arguments;
    const struct __loopc_cell *cells;
    Placed *placed;
    Span *spans;
    Piece *pieces;
    size_t span_count, span_room, piece_count, staged_bytes, image_bytes;
    // Whether a guessed length could have been longer.
    bool may_reach_further;
} Job;

enum { FIRST_REACH = 256 << 10, MOST_ROWS = 1 << 24, LEAST_CHUNK_GAP = 40 };
static const long MOST_BYTES = 1L << 44;

extern char __data_start[] __attribute__((weak)), _end[] __attribute__((weak));

// A copy that stops at memory that is not there. Returns how many bytes it has copied.
static size_t read_safely(void *to, Range from) {
    bring_back(from, false);
    size_t done = 0;
    while (done < bytes_of(from)) {
        const struct iovec local = {(char *)to + done, bytes_of(from) - done}, remote = {(char *)from.low + done, local.iov_len};
        const ssize_t count = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
        if (count < 0 && errno != EFAULT) {
            // Where the call is forbidden, a pipe tells the same.
            static int ends[2] = {-1, -1};
            if (ends[0] < 0 && pipe2(ends, O_CLOEXEC)) break;
            for (ssize_t part; done < bytes_of(from); done += (size_t)part) {
                part = write(ends[1], (char *)from.low + done, LEAST(bytes_of(from) - done, PAGE - (from.low + done) % PAGE));
                if (part <= 0 || read(ends[0], (char *)to + done, (size_t)part) != part) break;
            }
            break;
        }
        if (count <= 0) break;
        done += (size_t)count;
    }
    return done;
}

static Address end_of_readable(Range range) {
    char byte;
    Address at = range.low;
    while (at < range.high && read_safely(&byte, (Range){at, at + 1})) at = round_down(at, PAGE) + PAGE;
    return LEAST(at, range.high);
}

static bool add_span(Job *job, Span span) {
    if (job->span_count == job->span_room) {
        Span *const more = realloc(job->spans, (job->span_room = 2 * job->span_room + 16) * sizeof span);
        if (!more) return false;
        job->spans = more;
    }
    job->spans[job->span_count++] = span;
    return true;
}

static bool is_product_small(long a, long b) { return a >= 0 && b >= 0 && (!a || b < MOST_BYTES / a); }

// The end of the block or the mirror that holds the range's last byte, or 0.
static Address known_end(Range needed) {
    const Range last = {GREATEST(needed.high - 1, needed.low), GREATEST(needed.high, needed.low + 1)};
    const int block = block_after(last.low);
    if (block < block_count && holds(blocks[block], last)) return blocks[block].high;
    const Mirror *const mirror = mirror_holding(last);
    return mirror ? mirror->home.range.high : 0;
}

// An open array is taken to end with its block, or else some way on, and before whatever it must not overlap. The
// kernels test their subscripts, so a wrong guess costs the offload and nothing else.
static Address guess_end(Job *job, int at, Range needed, bool *is_guess) {
    const struct __loopc_region *const region = job->region;
    const Address known = known_end(needed), furthest = needed.high + ((size_t)FIRST_REACH << 4 * region->reach);
    Address end = known ? known : furthest;
    const bool is_written = region->parameters[at].is_written;
    const Address least = GREATEST(needed.high, needed.low + 1);
    for (int other = 0; other < region->parameter_count; other++) {
        const Address start = (Address)job->arguments[other].value.address;
        const bool conflicts = is_written || region->parameters[other].is_written;
        if (region->parameters[other].kind == __loopc_array && conflicts && start >= least) end = LEAST(end, start);
    }
    for (const struct __loopc_cell *cell = job->cells; cell < job->cells + region->cell_count; cell++)
        if ((is_written || cell->is_written) && (Address)cell->address >= least) end = LEAST(end, (Address)cell->address);
    for (const Span *row = job->spans; row < job->spans + job->span_count; row++)
        if (row->is_table && (is_written || row->is_written) && row->range.low >= least) end = LEAST(end, row->range.low);
    if (!(*is_guess = !known)) return end;
    const int block = block_after(needed.high);
    if (block < block_count) end = LEAST(end, GREATEST(blocks[block].low, needed.high));
    end = end_of_readable((Range){needed.high, end});
    job->may_reach_further |= end == furthest;
    return end;
}

static bool lay_out_array(Job *job, int at) {
    const struct __loopc_parameter *const parameter = &job->region->parameters[at];
    const struct __loopc_argument *const argument = &job->arguments[at];
    if (!is_product_small(argument->rows, argument->row_bytes)) return false;
    const Address start = job->placed[at].origin = (Address)argument->value.address;
    Span span = {{start, start + (size_t)(argument->rows * argument->row_bytes)}, at, .is_written = parameter->is_written};
    if (!start) return !bytes_of(span.range);
    if (start >> 56 || start % (size_t)parameter->grain) return false;
    if (parameter->is_open) span.range.high = guess_end(job, at, span.range, &span.is_guess);
    job->placed[at].extents[0] = argument->row_bytes ? (long)bytes_of(span.range) / argument->row_bytes : argument->rows;
    return !bytes_of(span.range) || add_span(job, span);
}

// Adds a span for each row. `index` counts rows in the packed copy.
static bool list_rows(Job *job, int at, Address pointer, int axis, long index) {
    const struct __loopc_parameter *const parameter = &job->region->parameters[at];
    const long *const ends = job->arguments[at].ends + 2 * axis, element = job->arguments[at].row_bytes;
    const long low = LEAST(ends[0], ends[1]), high = ends[1];
    if (pointer >> 56 || !pointer) return false;
    if (axis == parameter->depth - 1) {
        const Span row = {{pointer + (size_t)(low * element), pointer + (size_t)(high * element)}, at, parameter->is_written,
                          .is_table = true, .is_packed = true, .offset = (size_t)((index * high + low) * element)};
        return !(pointer % (size_t)parameter->grain) && job->span_count < MOST_ROWS && add_span(job, row);
    }
    const Range table = {pointer + 8 * (size_t)low, pointer + 8 * (size_t)high};
    Address *const rows = high - low < MOST_ROWS ? malloc(bytes_of(table) + 1) : NULL;
    bool is_listed = rows && read_safely(rows, table) == bytes_of(table);
    for (long row = low; is_listed && row < high; row++) is_listed = list_rows(job, at, rows[row - low], axis + 1, index * high + row);
    free(rows);
    return is_listed;
}

// Replaces the rows by one span, if they are those of one array with no other table's rows between them.
static bool join_rows(Job *job, int at, size_t first) {
    const struct __loopc_argument *const argument = &job->arguments[at];
    Placed *const placed = &job->placed[at];
    Span *const rows = job->spans + first;
    const size_t count = job->span_count - first, element = (size_t)argument->row_bytes, used = bytes_of(rows->range);
    const size_t columns = (size_t)argument->ends[3], pitch = count > 1 ? rows[1].range.low - rows[0].range.low : columns * element;
    if (job->region->parameters[at].depth != 2 || !used || pitch % element || pitch / element >= 2 * columns) return false;
    // Rows that are indexed from 1 are closer than their last column. Only a kernel's test can rule out the first.
    const size_t first_column = columns - LEAST(pitch / element, columns), low = (size_t)argument->ends[2];
    const bool fits = first_column <= low || (job->region->tests_subscripts && first_column == low + 1);
    if (!fits || !pitch || (first_column && job->region->needs_even_rows) || first_column > INT32_MAX) return false;
    for (size_t row = 0; row < count; row++)
        if (rows[row].range.low != rows[0].range.low + row * pitch) return false;
    placed->origin = rows->range.low + (first_column - low) * element - (size_t)argument->ends[0] * pitch;
    placed->extents[1] = (long)(pitch / element), placed->first_column = first_column;
    rows->range.high = rows[count - 1].range.high, rows->is_packed = false;
    rows->pitch = pitch < used + LEAST_CHUNK_GAP ? pitch : 0;
    if (job->region->tests_subscripts) {
        // The kernels hold a subscript to the extent, and not to the columns that the arguments tell.
        const Range whole = {placed->origin + (size_t)argument->ends[0] * pitch, placed->origin + (size_t)argument->ends[1] * pitch};
        rows->is_guess = !holds(rows->range, whole), rows->range = whole;
    }
    job->span_count = first + 1;
    return true;
}

static bool lay_out_table(Job *job, int at) {
    const struct __loopc_argument *const argument = &job->arguments[at];
    const int depth = job->region->parameters[at].depth;
    long bytes = argument->row_bytes;
    for (int axis = 0; axis < depth; axis++) {
        const long low = argument->ends[2 * axis], high = argument->ends[2 * axis + 1];
        if (low < 0 || !is_product_small(bytes, high)) return false;
        // With extents of 0, the launcher refuses any use of the table.
        if (low >= high) return true;
        bytes *= high;
    }
    for (int axis = 0; axis < depth; axis++) job->placed[at].extents[axis] = argument->ends[2 * axis + 1];
    const size_t first = job->span_count;
    if (!list_rows(job, at, (Address)argument->value.address, 0, 0)) return false;
    if (join_rows(job, at, first)) return true;
    job->placed[at].packed_bytes = (size_t)bytes;
    return !job->region->needs_even_rows;
}

static int by_start(const void *a, const void *b) {
    const Address first = ((const Span *)a)->range.low, second = ((const Span *)b)->range.low;
    return (first > second) - (first < second);
}

// The launcher tests arrays against each other. It sees neither rows nor what the host reads and writes for it.
static bool are_apart(const Job *job) {
    Address ends[2][2] = {{0}};
    for (const Span *span = job->spans; span < job->spans + job->span_count; span++) {
        for (int is_written = !span->is_written; is_written < 2; is_written++)
            for (int is_table = !span->is_table; is_table < 2; is_table++)
                if (span->range.low < ends[is_written][is_table]) return false;
        ends[span->is_written][span->is_table] = GREATEST(ends[span->is_written][span->is_table], span->range.high);
    }
    for (const struct __loopc_cell *cell = job->cells; cell < job->cells + job->region->cell_count; cell++) {
        const Range own = {(Address)cell->address, (Address)cell->address + (size_t)cell->bytes};
        for (const struct __loopc_cell *other = job->cells; own.low && other < cell; other++)
            if ((cell->is_written || other->is_written) &&
                meet(own, (Range){(Address)other->address, (Address)other->address + (size_t)other->bytes}))
                return false;
        for (const Span *span = job->spans; span < job->spans + job->span_count; span++)
            if ((cell->is_written || span->is_written) && meet(own, span->range)) return false;
    }
    return true;
}

// Only memory that is surely the program's arrays may be protected: not the C library's, and no stack.
static Home home_of(Range range, bool is_guess, size_t pitch) {
    const Home none = {0};
    if (!may_keep) return none;
    const Mirror *const mirror = mirror_holding(range);
    if (mirror) return mirror->home;
    const int block = block_after(range.low);
    if (block < block_count && holds(blocks[block], range)) return (Home){blocks[block], 0};
    if (is_guess || bytes_of(range) < LEAST_BLOCK) return none;
    if (holds((Range){(Address)__data_start, (Address)_end}, range)) return (Home){range, 0};
    const bool is_apart = block == block_count || !meet(blocks[block], range);
    const bool is_on_heap = holds((Range){(Address)_end, (Address)sbrk(0)}, range);
    return pitch && is_apart && is_on_heap && bytes_of(range) > 8 * pitch ? (Home){range, pitch + 64} : none;
}

static void add_piece(Job *job, Range range, size_t at, Address device, bool is_written) {
    if (!bytes_of(range)) return;
    job->pieces[job->piece_count++] = (Piece){range, at, device, is_written};
    job->image_bytes = GREATEST(job->image_bytes, at + bytes_of(range));
}

// Spans that overlap go to the device as one, so that the launcher sees the overlap.
static bool place_spans(Job *job) {
    if (!(job->pieces = malloc((2 * job->span_count + 1) * sizeof(Piece)))) return false;
    job->staged_bytes = round_up(8 * (size_t)job->region->parameter_count + 1, ALIGNMENT);
    for (Placed *table = job->placed; table < job->placed + job->region->parameter_count; table++)
        if (table->packed_bytes) table->staged = job->staged_bytes, job->staged_bytes += round_up(table->packed_bytes, ALIGNMENT);
    Span *const end = job->spans + job->span_count;
    for (Span *first = job->spans, *next; first < end; first = next) {
        next = first + 1;
        if (first->is_packed) {
            add_piece(job, first->range, job->placed[first->argument].staged + first->offset, 0, first->is_written);
            continue;
        }
        Span all = *first;
        for (; next < end && !next->is_packed && next->range.low < all.range.high; next++)
            all.range = hull(all.range, next->range), all.is_written |= next->is_written, all.is_guess |= next->is_guess, all.pitch = 0;
        const Home home = home_of(all.range, all.is_guess, all.pitch);
        const size_t at = job->staged_bytes + all.range.low % 16;
        for (Span *span = first; span < next; span++) {
            Placed *const placed = &job->placed[span->argument];
            span->home = home, placed->kept = bytes_of(home.range) ? span : NULL;
            placed->staged = at + (placed->origin - all.range.low);
        }
        if (bytes_of(home.range)) continue;
        add_piece(job, all.range, at, 0, all.is_written);
        job->staged_bytes = round_up(at + bytes_of(all.range), ALIGNMENT);
    }
    job->image_bytes = job->staged_bytes;
    return true;
}

static bool lay_out(Job *job) {
    const struct __loopc_region *const region = job->region;
    if (!(job->placed = calloc((size_t)region->parameter_count + 1, sizeof(Placed)))) return false;
    for (int at = 0; at < region->parameter_count; at++)
        if (region->parameters[at].kind == __loopc_table && !lay_out_table(job, at)) return false;
    for (int at = 0; at < region->parameter_count; at++)
        if (region->parameters[at].kind == __loopc_array && !lay_out_array(job, at)) return false;
    if (job->span_count) qsort(job->spans, job->span_count, sizeof(Span), by_start);
    return are_apart(job) && place_spans(job);
}
