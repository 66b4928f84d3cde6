// Host memory with a lasting copy on the device.
//
// A page that only the device has is inaccessible on the host, and one that both have is read-only. So the program's
// own accesses, through any pointer and from any library, fault and are made right. hooks.c covers what the kernel
// reads and writes, and what is freed. All of this is used only while the program has a single thread.

typedef enum { ON_HOST, ON_BOTH, ON_DEVICE } PageState;

typedef struct {
    Address low, high;
} Range;

// What may get a mirror. Rows that were allocated one by one keep a margin unprotected, where `free` looks.
typedef struct {
    Range range;
    size_t margin;
} Home;

typedef struct Mirror {
    struct Mirror *next;
    Home home;
    // The whole pages. What lies around them is copied for each region.
    Range pages;
    Address memory, device_low;
    size_t capacity;
    // The region that wrote last.
    const char *place;
    // Each fault since the last region takes twice as many pages as the one before.
    int faults[3];
    unsigned char states[];
} Mirror;

enum { LEAST_BLOCK = 32 << 10, MOST_BLOCKS = 4096, FIRST_WINDOW = 16 * PAGE, SPARES = 4, CHUNK_HEADER = 8 };

// Set by hooks.c, and cleared for good by whatever page protection could disturb.
static bool may_keep;
static Mirror *mirrors;
// The program's large heap blocks, in ascending order.
static Range blocks[MOST_BLOCKS];
static int block_count;
// Device memory of freed blocks, since a program that frees one often allocates its like.
static struct {
    Address memory;
    size_t capacity;
} spares[SPARES];

static bool meet(Range a, Range b) { return a.low < b.high && b.low < a.high; }
static bool holds(Range outer, Range inner) { return outer.low <= inner.low && inner.high <= outer.high; }
static Range common(Range a, Range b) { return (Range){GREATEST(a.low, b.low), LEAST(a.high, b.high)}; }
static Range hull(Range a, Range b) { return (Range){LEAST(a.low, b.low), GREATEST(a.high, b.high)}; }
static size_t bytes_of(Range range) { return range.high > range.low ? range.high - range.low : 0; }
static Range whole_pages(Home home) { return (Range){round_up(home.range.low + home.margin, PAGE), round_down(home.range.high, PAGE)}; }
static Address on_device(const Mirror *mirror, Address address) { return mirror->device_low + (address - mirror->home.range.low); }
static unsigned char *state_of(Mirror *mirror, Address page) { return &mirror->states[(page - mirror->pages.low) / PAGE]; }

// The first block that ends after the address.
static int block_after(Address address) {
    int low = 0, high = block_count;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (blocks[middle].high > address) high = middle; else low = middle + 1;
    }
    return low;
}

static Mirror *mirror_holding(Range range) {
    Mirror *mirror = mirrors;
    while (mirror && !holds(mirror->home.range, range)) mirror = mirror->next;
    return mirror;
}

static Range pages_under(const Mirror *mirror, Range range) {
    return common(mirror->pages, (Range){round_down(range.low, PAGE), round_up(range.high, PAGE)});
}

static size_t bytes_in_state(Mirror *mirror, Range range, PageState state) {
    const Range pages = pages_under(mirror, range);
    if (!bytes_of(pages)) return 0;
    const unsigned char *const states = state_of(mirror, pages.low);
    size_t count = 0;
    for (size_t at = 0; at < bytes_of(pages) / PAGE; at++) count += states[at] == state;
    return count * PAGE;
}

static void protect(const Mirror *mirror, Range pages, PageState state) {
    static const int RIGHTS[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE};
    const Visit visit = enter();
    if (mprotect((void *)pages.low, bytes_of(pages), RIGHTS[state])) give_up(mirror->place, "cannot protect memory", strerror(errno));
    leave(visit);
}

// Takes the pages that are in one state to another. Data moves only on the way to ON_BOTH.
static bool change(Mirror *mirror, Range range, PageState from, PageState to) {
    const Range pages = pages_under(mirror, range);
    for (Range run = {pages.low, pages.low}; run.high < pages.high; run.low = run.high) {
        unsigned char *const states = state_of(mirror, run.low);
        const size_t left = (pages.high - run.low) / PAGE;
        size_t count = 1;
        while (count < left && states[count] == *states) count++;
        run.high = run.low + count * PAGE;
        if (*states != from) continue;
        if (to == ON_BOTH && from == ON_HOST && !upload(on_device(mirror, run.low), run.low, bytes_of(run))) return false;
        if (to == ON_BOTH && from == ON_DEVICE) {
            protect(mirror, run, ON_HOST);
            Visit visit = enter();
            take_context(&visit);
            if (!download(run.low, on_device(mirror, run.low), bytes_of(run)))
                give_up(mirror->place, "the results of these loops are lost", "the GPU no longer answers");
            leave(visit);
        }
        protect(mirror, run, to);
        memset(states, to, count);
    }
    return true;
}

// Lets the host read the range, or write it too, without a fault.
static void bring_back(Range range, bool is_written) {
    for (Mirror *mirror = mirrors; mirror; mirror = mirror->next) {
        change(mirror, range, ON_DEVICE, ON_BOTH);
        if (is_written) change(mirror, range, ON_BOTH, ON_HOST);
    }
}

static void release_spare(int at) {
    if (spares[at].memory) device_release(spares[at].memory);
    spares[at].memory = 0;
}

static void retire(Mirror *mirror, bool keeps_data) {
    static int oldest;
    Visit visit = enter();
    take_context(&visit);
    change(mirror, mirror->pages, ON_DEVICE, keeps_data ? ON_BOTH : ON_HOST);
    change(mirror, mirror->pages, ON_BOTH, ON_HOST);
    Mirror **link = &mirrors;
    while (*link != mirror) link = &(*link)->next;
    *link = mirror->next;
    release_spare(oldest = (oldest + 1) % SPARES);
    spares[oldest].memory = mirror->memory, spares[oldest].capacity = mirror->capacity;
    free(mirror);
    leave(visit);
}

static void retire_all(void) {
    while (mirrors) retire(mirrors, true);
}

static void stop_keeping(void) {
    retire_all();
    may_keep = false, block_count = 0;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    const Address address = (Address)info->si_addr;
    for (Mirror *mirror = mirrors; mirror && info->si_code > 0; mirror = mirror->next) {
        if (!holds(mirror->pages, (Range){address, address + 1}) || *state_of(mirror, address) == ON_HOST) continue;
        const PageState state = *state_of(mirror, address);
        const size_t window = (size_t)FIRST_WINDOW << LEAST(mirror->faults[state], 24);
        mirror->faults[state]++;
        const Address start = round_down(address, window);
        change(mirror, (Range){start, start + window}, state, state == ON_DEVICE ? ON_BOTH : ON_HOST);
        return;
    }
    // The program's own fault happens again on return, and ends it as usual.
    const Visit visit = enter();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    leave(visit);
    if (info->si_code <= 0) raise(number);
}

// Fails if the program has its own use for the signal.
static bool catch_faults(void) {
    struct sigaction earlier, action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t blocked;
    sigfillset(&action.sa_mask);
    return !pthread_sigmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGSEGV) &&
           !sigaction(SIGSEGV, NULL, &earlier) && earlier.sa_handler == SIG_DFL && !sigaction(SIGSEGV, &action, NULL);
}

// Makes sure that one mirror holds the home. It replaces those that hold a part.
static bool add_mirror(Home home, const char *place) {
    if (mirror_holding(home.range)) return true;
    for (Mirror *mirror = mirrors, *next; mirror; mirror = next) {
        next = mirror->next;
        if (!meet(mirror->home.range, home.range)) continue;
        home = (Home){hull(home.range, mirror->home.range), GREATEST(home.margin, mirror->home.margin)};
        retire(mirror, true);
    }
    const size_t capacity = round_up(bytes_of(home.range) + ALIGNMENT, PAGE);
    Mirror *const mirror = calloc(1, sizeof *mirror + capacity / PAGE);
    if (!mirror) return false;
    for (int at = 0; at < SPARES && !mirror->memory; at++)
        if (spares[at].capacity == capacity) mirror->memory = spares[at].memory, spares[at].memory = 0;
    if (!mirror->memory && !(mirror->memory = device_allocate(capacity))) return free(mirror), false;
    // A block's first element is aligned as well as the device can, and any other address as well as on the host.
    const Address first = round_up(home.range.low, 16);
    mirror->device_low = mirror->memory + ALIGNMENT - (first - home.range.low);
    mirror->home = home, mirror->pages = whole_pages(home), mirror->capacity = capacity, mirror->place = place;
    mirror->next = mirrors, mirrors = mirror;
    return true;
}
