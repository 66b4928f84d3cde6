// Device memory. Each allocation has poisoned red zones up to its page boundaries, and beyond them pages that fault.

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

namespace lp_emulate {

struct Allocation {
    Allocation *next;
    char *start;
    size_t bytes;
    // The accessible pages.
    char *low, *high;
    bool is_array;
    long long length;
    // Counts up from 1.
    unsigned long long serial;
    char name[64];
};

static const size_t GUARD_BYTES = 1 << 20;
// A NaN as a float, and twice over as a double. As an integer it is huge.
static const unsigned POISON = 0x7FF7A5A5;

// The newest first.
static Allocation *allocations;
static unsigned long long last_serial;

static char *map_inaccessible(size_t bytes) {
    void *pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? nullptr : (char *)pages;
}

static char poison_at(const char *address) { return (char)(POISON >> 8 * ((size_t)address % 4)); }

static void poison(void *memory, size_t bytes) {
    char *at = (char *)memory, *const end = at + bytes;
    for (; at < end && (size_t)at % 4; at++) *at = poison_at(at);
    for (; end - at >= 4; at += 4) memcpy(at, &POISON, 4);
    for (; at < end; at++) *at = poison_at(at);
}

static const char *first_unpoisoned(const char *at, const char *end) {
    // Poison repeats every four bytes, so a run that equals itself shifted by four needs only its start tested.
    if (end - at > 4 && !memcmp(at, at + 4, end - at - 4)) end = at + 4;
    for (; at < end; at++)
        if (*at != poison_at(at)) return at;
    return nullptr;
}

static void poison_red_zones(const Allocation *of) {
    poison(of->low, of->start - of->low);
    poison(of->start + of->bytes, of->high - of->start - of->bytes);
}

// The memory starts `offset` bytes past a multiple of `alignment`, and ends as close to a faulting page as it can.
static Allocation *allocate(const char *name, size_t bytes, size_t alignment, size_t offset) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (bytes > (size_t)sysconf(_SC_PHYS_PAGES) * page) return nullptr;
    const size_t padded = (offset + bytes + alignment - 1) / alignment * alignment;
    const size_t accessible = (padded + page - 1) / page * page;
    char *const mapping = map_inaccessible(accessible + 2 * GUARD_BYTES);
    if (!mapping) return nullptr;
    char *const low = mapping + GUARD_BYTES, *const high = low + accessible, *const start = high - padded + offset;
    if (mprotect(low, accessible, PROT_READ | PROT_WRITE)) return munmap(mapping, accessible + 2 * GUARD_BYTES), nullptr;
    allocations = new Allocation{allocations, start, bytes, low, high, false, -1, ++last_serial, {}};
    snprintf(allocations->name, sizeof allocations->name, "%s", name);
    poison_red_zones(allocations);
    return allocations;
}

void *allocate_scratch(size_t bytes) {
    const Allocation *const scratch = allocate("scratch memory", bytes, 256, 0);
    if (!scratch) return nullptr;
    poison(scratch->start, bytes);
    return scratch->start;
}

// Copies to memory that holds zeros, and gives the source's pages back as it goes, so that nothing is held twice.
static void move_bytes(void *to, const void *from, size_t bytes) {
    const size_t piece = 1 << 22;
    for (size_t done = 0, count; done < bytes; done += count) {
        char *const source = (char *)from + done;
        count = piece - (size_t)source % piece;
        if (count > bytes - done) count = bytes - done;
        if (*source || memcmp(source, source + 1, count - 1)) memcpy((char *)to + done, source, count);
        if (count == piece) madvise(source, piece, MADV_DONTNEED);
    }
}

// A copy of a host array, which is as far from 16-byte alignment as the original.
static void *upload(const char *name, const void *data, size_t bytes, long long length, bool is_writable, bool moves) {
    Allocation *const array = allocate(name, bytes, 16, bytes ? (size_t)data % 16 : 0);
    if (!array) return nullptr;
    array->is_array = true;
    array->length = length;
    if (moves) move_bytes(array->start, data, bytes);
    if (bytes && !moves) memcpy(array->start, data, bytes);
    if (!is_writable) mprotect(array->low, array->high - array->low, PROT_READ);
    return array->start;
}

void release(void *memory) {
    Allocation **link = &allocations;
    while (*link && (*link)->start != memory) link = &(*link)->next;
    Allocation *const freed = *link;
    if (!freed) fail("memory was freed that is not allocated");
    *link = freed->next;
    munmap(freed->low - GUARD_BYTES, freed->high - freed->low + 2 * GUARD_BYTES);
    delete freed;
}

static const Allocation *allocation_near(const void *address) {
    const Allocation *near = allocations;
    while (near && !(address >= near->low - GUARD_BYTES && address < near->high + GUARD_BYTES)) near = near->next;
    return near;
}

long long length_of(const void *array) {
    const Allocation *const allocation = allocation_near(array);
    return allocation ? allocation->length : -1;
}

[[noreturn]] static void fail_access(const char *kind, const char *address) {
    const Allocation *const near = allocation_near(address);
    if (!near) fail("%s far outside every array, or a stack overflow", kind);
    const long long offset = address - near->start;
    if (offset >= 0 && (size_t)offset < near->bytes) fail("a write to %s, which is read-only", near->name);
    fail("%s at byte %lld of %s, which has %zu bytes", kind, offset, near->name, near->bytes);
}

static void check_red_zones() {
    for (const Allocation *at = allocations; at; at = at->next) {
        const char *changed = first_unpoisoned(at->low, at->start);
        if (!changed && !(changed = first_unpoisoned(at->start + at->bytes, at->high))) continue;
        poison_red_zones(at);
        fail_access("a write", changed);
    }
}

}  // namespace lp_emulate
