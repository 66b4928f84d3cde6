// Functions of the C library that an executable replaces, so that data may stay on the device. Each calls the original.
//
// They have other names in C than in the object file, and take their arguments as words, which x86-64 passes alike.

static __thread bool is_main_thread;
static bool is_disturbed;

// Other threads are CUDA's, for as long as data may stay.
static bool is_watched(void) { return is_main_thread && !is_inside && may_keep; }

__attribute__((constructor)) static void start_watching(void) { is_main_thread = true, may_keep = !is_disturbed; }

typedef Address (*Original)(Address, Address, Address, Address, Address, Address, Address);

static Address nothing(void) { return 0; }

// An old `dlsym` allocates, and does without if that fails.
static Original original(Original *known, const char *name) {
    static __thread bool is_searching;
    if (!*known && !is_searching) is_searching = true, *known = (Original)dlsym(RTLD_NEXT, name), is_searching = false;
    return *known ? *known : (Original)(void *)nothing;
}

#define HOOK(name, before, after) \
    __attribute__((visibility("default"))) Address hook_##name(Address, Address, Address, Address, Address, Address, Address) __asm__(#name); \
    Address hook_##name(Address a, Address b, Address c, Address d, Address e, Address f, Address g) { \
        static Original known; \
        before; \
        const Address result = original(&known, #name)(a, b, c, d, e, f, g); \
        after; \
        return result; \
    }

static void note_block(Address start, size_t bytes) {
    if (bytes < LEAST_BLOCK || !start || !is_watched() || block_count == MOST_BLOCKS) return;
    const int at = block_after(start);
    memmove(&blocks[at + 1], &blocks[at], (size_t)(block_count++ - at) * sizeof *blocks);
    // The header counts too, for arrays whose subscripts start at 1.
    blocks[at] = (Range){start - CHUNK_HEADER, start + bytes};
}

static void forget_block(Address start, bool keeps_data) {
    if ((!block_count && !mirrors) || !is_watched()) return;
    const int at = block_after(start);
    const bool is_block = at < block_count && blocks[at].low + CHUNK_HEADER == start;
    for (Mirror *mirror = mirrors, *next; mirror; mirror = next) {
        const Home home = mirror->home;
        next = mirror->next;
        if (is_block ? meet(blocks[at], home.range) : start + home.margin >= home.range.low && start < home.range.high)
            retire(mirror, keeps_data || !is_block || !holds(blocks[at], home.range));
    }
    if (is_block) memmove(&blocks[at], &blocks[at + 1], (size_t)(--block_count - at) * sizeof *blocks);
}

HOOK(malloc, , note_block(result, a))
HOOK(calloc, , note_block(result, a * b))
HOOK(aligned_alloc, , note_block(result, b))
HOOK(memalign, , note_block(result, b))
HOOK(posix_memalign, , if (!(int)result) note_block(*(Address *)a, c))
HOOK(realloc, forget_block(a, true), note_block(result, b))
HOOK(free, forget_block(a, false), )

// The kernel does not fault on a protected page, but fails the call.
static void expose(Address start, size_t bytes, bool is_written) {
    if (is_watched() && mirrors) bring_back((Range){start, start + LEAST(bytes, (size_t)MOST_BYTES)}, is_written);
}

static void expose_all(void) {
    if (is_watched()) bring_back((Range){0, UINTPTR_MAX - PAGE}, true);
}

#define READS(name, start, bytes) HOOK(name, expose(start, bytes, false), )
#define WRITES(name, start, bytes) HOOK(name, expose(start, bytes, true), )
#define USES_ANY(name) HOOK(name, expose_all(), )

READS(write, b, c) READS(pwrite, b, c) READS(pwrite64, b, c) READS(send, b, c) READS(sendto, b, c)
READS(fwrite, a, b * c) READS(fwrite_unlocked, a, b * c) READS(mq_send, b, c) READS(msgsnd, b, c + 8)
WRITES(read, b, c) WRITES(pread, b, c) WRITES(pread64, b, c) WRITES(recv, b, c) WRITES(recvfrom, b, c)
WRITES(__read_chk, b, c) WRITES(__pread_chk, b, c) WRITES(__pread64_chk, b, c) WRITES(__recv_chk, b, c)
WRITES(__recvfrom_chk, b, c) WRITES(fread, a, b * c) WRITES(fread_unlocked, a, b * c) WRITES(__fread_chk, a, c * d)
WRITES(__fread_unlocked_chk, a, c * d) WRITES(getrandom, a, b) WRITES(getentropy, a, b) WRITES(arc4random_buf, a, b)
WRITES(mq_receive, b, c) WRITES(msgrcv, b, c + 8) WRITES(mlock, a, b) WRITES(madvise, a, b)
USES_ANY(readv) USES_ANY(writev) USES_ANY(preadv) USES_ANY(pwritev) USES_ANY(preadv64) USES_ANY(pwritev64)
USES_ANY(preadv2) USES_ANY(pwritev2) USES_ANY(preadv64v2) USES_ANY(pwritev64v2) USES_ANY(sendmsg) USES_ANY(recvmsg)
USES_ANY(sendmmsg) USES_ANY(recvmmsg) USES_ANY(vmsplice) USES_ANY(ioctl) USES_ANY(syscall) USES_ANY(_Fork)

static void disturb(void) {
    if (is_watched()) stop_keeping();
    // The constructor of a shared library may come first.
    if (!is_inside && !may_keep) is_disturbed = true;
}

// The program gets the signal as it would have found it.
static void give_signal_back(bool is_meant) {
    if (!is_meant || is_inside) return;
    disturb();
    if (may_keep) return;
    const Visit visit = enter();
    struct sigaction current;
    if (!sigaction(SIGSEGV, NULL, &current) && current.sa_sigaction == on_fault) signal(SIGSEGV, SIG_DFL);
    leave(visit);
}

static bool blocks_faults(Address set) { return set && sigismember((const sigset_t *)set, SIGSEGV); }

#define DISTURBS(name) HOOK(name, disturb(), )
#define SETS_HANDLER(name) HOOK(name, give_signal_back((int)a == SIGSEGV), )
#define SETS_MASK(name) HOOK(name, if ((int)a != SIG_UNBLOCK && blocks_faults(b)) disturb(), )

DISTURBS(pthread_create) DISTURBS(thrd_create) DISTURBS(clone) DISTURBS(timer_create) DISTURBS(mprotect)
DISTURBS(aio_read) DISTURBS(aio_write) DISTURBS(lio_listio) DISTURBS(aio_read64) DISTURBS(aio_write64)
DISTURBS(lio_listio64)
SETS_HANDLER(signal) SETS_HANDLER(__sysv_signal) SETS_HANDLER(sigset) SETS_MASK(sigprocmask) SETS_MASK(pthread_sigmask)
HOOK(sigaction, give_signal_back((int)a == SIGSEGV || (b && blocks_faults((Address)&((struct sigaction *)b)->sa_mask))), )
