// Memory that a call uses, and whether the kernels see only a copy of it.
struct Span {
    const char *start;
    long long bytes;
    bool is_written, is_copied;
};

// The kernels' own test for overlap cannot see through copies.
inline bool require_apart(Call &call, std::vector<Span> &spans) {
    std::sort(spans.begin(), spans.end(), [](const Span &a, const Span &b) { return (size_t)a.start < (size_t)b.start; });
    size_t ends[2][2] = {};
    for (const Span &span : spans) {
        for (int is_written = !span.is_written; is_written < 2; is_written++)
            for (int is_copied = !span.is_copied; is_copied < 2; is_copied++)
                if (span.bytes > 0 && (size_t)span.start < ends[is_written][is_copied])
                    return !call.refuse(OVERLAP, "a row of a table overlaps other memory, and one of the two is written");
        size_t &end = ends[span.is_written][span.is_copied];
        end = std::max(end, (size_t)span.start + (size_t)span.bytes);
    }
    return true;
}

// A table of row pointers as an array of DEPTH dimensions. Rows that are evenly and closely spaced are one already.
// Others are copied into one, and back if they are written.
template <int DEPTH> class Rows {
    struct Row {
        char *start;
        long long at[DEPTH];
    };
    Call &call;
    Arena arena;
    std::vector<Row> rows;
    long long low[DEPTH], high[DEPTH], element;
    bool is_copied = false;

    // The first element that is used, counted from the array's start.
    long long offset(const Row &row) const {
        long long elements = 0;
        for (int axis = 0; axis < DEPTH; axis++) elements = elements * extents[axis] + row.at[axis];
        return elements;
    }
    long long used_bytes() const { return (high[DEPTH - 1] - low[DEPTH - 1]) * element; }

    bool read_tables(const void *table) {
        rows.assign(1, Row{(char *)table, {}});
        for (int axis = 0; axis < DEPTH - 1; axis++) {
            const size_t count = (size_t)(high[axis] - low[axis]);
            if (!call.fits(count <= (1u << 30) / rows.size())) return false;
            std::vector<char *> starts(rows.size() * count);
            for (size_t at = 0; at < rows.size(); at++)
                if (!copy(call, &starts[at * count], (char *const *)rows[at].start + low[axis], (long long)count)) return false;
            if (!wait(call)) return false;
            std::vector<Row> inner(starts.size());
            for (size_t at = 0; at < starts.size(); at++) {
                inner[at] = rows[at / count];
                inner[at].start = starts[at], inner[at].at[axis] = low[axis] + (long long)(at % count);
            }
            rows.swap(inner);
        }
        for (Row &row : rows) row.at[DEPTH - 1] = low[DEPTH - 1], row.start += low[DEPTH - 1] * element;
        return true;
    }

    bool are_evenly_spaced() {
        long long stride = element;
        size_t apart = 1;
        for (int axis = DEPTH - 1; axis > 0; apart *= (size_t)(high[axis - 1] - low[axis - 1]), axis--) {
            if (high[axis - 1] - low[axis - 1] > 1) extents[axis] = (address(rows[apart].start) - address(rows[0].start)).value / stride;
            // Another table's rows could lie in wider gaps.
            if (extents[axis] < std::max(high[axis], 1LL) || (high[axis] > 0 && extents[axis] >= 2 * high[axis])) return false;
            stride *= extents[axis];
        }
        start = rows[0].start - offset(rows[0]) * element;
        return std::all_of(rows.begin(), rows.end(), [&](const Row &row) { return row.start == start + offset(row) * element; });
    }

  public:
    char *start = nullptr;
    long long extents[DEPTH] = {};

    explicit Rows(Call &owner) : call(owner), arena(owner) {}

    // `ends` has the first subscript that is used and the one past the last, for each dimension.
    bool open(const void *table, long long bytes, const Size (&ends)[2 * DEPTH], bool is_written, std::vector<Span> &spans) {
        bool has_rows = table != nullptr;
        element = bytes;
        for (int axis = 0; axis < DEPTH; axis++) {
            if (!call.fits(ends[2 * axis].is_valid() && ends[2 * axis + 1].is_valid())) return false;
            high[axis] = ends[2 * axis + 1].value, low[axis] = std::min(ends[2 * axis].value, high[axis]);
            has_rows = has_rows && (axis == DEPTH - 1 || low[axis] < high[axis]);
        }
        if (!has_rows) return true;
        if (!read_tables(table)) return false;
        std::copy(high, high + DEPTH, extents);
        is_copied = !are_evenly_spaced();
        for (const Row &row : rows) spans.push_back({row.start, used_bytes(), is_written, is_copied});
        if (!is_copied) return true;
        std::copy(high, high + DEPTH, extents);
        Size length = element;
        for (long long extent : extents) length = length * extent;
        if (!arena.reserve(false, start, length)) return false;
        return std::all_of(rows.begin(), rows.end(), [&](const Row &row) {
            return copy(call, start + offset(row) * element, (const char *)row.start, used_bytes());
        });
    }

    bool write_back() {
        return !is_copied || std::all_of(rows.begin(), rows.end(), [&](const Row &row) {
            return copy(call, row.start, (const char *)start + offset(row) * element, used_bytes());
        });
    }
};
