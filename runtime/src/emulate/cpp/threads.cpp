// Runs a grid, one block at a time.
//
// A fiber runs thread after thread as plain calls, until one has to wait. That thread keeps the fiber, and another
// takes over. The thread that was woken last runs first, so that warps drift as far apart as the kernel lets them.

namespace lp_emulate {

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

static const unsigned MAX_THREADS = 1024, WARP = 32, MAX_SHARED_BYTES = 48 << 10;

// Visits every number below `count`: backwards, scattered or forwards.
struct Order {
    unsigned long long count, at, step;

    Order() = default;
    Order(unsigned long long count, unsigned long long variant) : count(count) {
        const unsigned long long prime = 2654435761;
        step = variant % 3 == 0 ? count - 1 : variant % 3 == 1 && count % prime ? prime % count : 1;
        at = variant % 3 == 0 ? count - 1 : variant % 3 == 1 ? count / 2 : 0;
    }

    unsigned long long next() {
        const unsigned long long visited = at;
        at += step;
        if (at >= count) at -= count;
        return visited;
    }
};

struct Thread {
    uint3 index;
    Fiber *fiber;
    // The warp operation that it waits in.
    WarpOperation operation;
    unsigned mask;
    int source_lane;
    unsigned long long value, result;
};

struct Warp {
    unsigned alive, waiting;
};

long long block_serial;
static unsigned long long order_variant;
static const Function *running_kernel;
static void **kernel_arguments;
static bool is_in_block;

static Fiber launcher, fibers[MAX_THREADS], *current_fiber;
static Thread threads[MAX_THREADS];
static Warp warps[MAX_THREADS / WARP];
static Order start_order;
static unsigned thread_count, current, unstarted, finished, fibers_used, at_barrier, idle_yields;
static int barrier_line;
static size_t shared_bytes;

// The threads that can go on, as a ring.
static unsigned short ready[MAX_THREADS];
static unsigned ready_first, ready_count;

static void wake(unsigned thread) { ready[(ready_first + ready_count++) % MAX_THREADS] = (unsigned short)thread; }

static void run_threads();

static Fiber *new_fiber() {
    fibers[fibers_used].restart(run_threads, fibers_used);
    return &fibers[fibers_used++];
}

static void switch_to(Fiber *next) {
    Fiber *const previous = current_fiber;
    current_fiber = next;
    if (next != previous) previous->switch_to(*next);
}

static void become(unsigned thread) {
    current = thread;
    threadIdx = threads[thread].index;
}

static void resume_another() {
    if (!ready_count && at_barrier && finished)
        fail("%u threads wait at the __syncthreads() on line %d, but %u have returned", at_barrier, barrier_line, finished);
    if (!ready_count) fail("deadlock: every thread waits for another, at a barrier or a warp operation");
    become(ready[(ready_first + --ready_count) % MAX_THREADS]);
    switch_to(threads[current].fiber);
}

static void wait() {
    threads[current].fiber = current_fiber;
    if (!ready_count && unstarted) return switch_to(new_fiber());
    resume_another();
}

// Completes the operation of a waiting lane if all the lanes that it names have arrived or returned.
static bool complete_warp_operation(unsigned thread) {
    Warp &warp = warps[thread / WARP];
    Thread *const lanes = threads + thread / WARP * WARP;
    const unsigned mask = threads[thread].mask, members = mask & warp.alive;
    if (members & ~warp.waiting) return false;
    unsigned ballot = 0;
    for (unsigned left = members; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        if (lanes[lane].mask != mask) return false;
        if (lanes[lane].operation != threads[thread].operation) fail("lanes of one mask run different warp operations");
        ballot |= (unsigned)(lanes[lane].value & 1) << lane;
    }
    for (unsigned left = members; left;) {
        const int lane = block_serial & 1 ? __builtin_ctz(left) : 31 - __builtin_clz(left);
        left &= ~(1u << lane);
        const int source = lanes[lane].source_lane;
        const bool is_shuffle = lanes[lane].operation == WarpOperation::SHUFFLE;
        if (is_shuffle && !(members >> source & 1)) fail("lane %d shuffles from lane %d, which is absent", lane, source);
        lanes[lane].result = is_shuffle ? lanes[source].value : ballot;
        wake(thread / WARP * WARP + lane);
    }
    warp.waiting &= ~members;
    idle_yields = 0;
    return true;
}

static void finish_thread() {
    Warp &warp = warps[current / WARP];
    warp.alive &= ~(1u << current % WARP);
    finished++;
    idle_yields = 0;
    for (unsigned left = warp.waiting; left; left &= (left - 1) & warp.waiting)
        complete_warp_operation(current / WARP * WARP + __builtin_ctz(left));
}

static void run_threads() {
    while (unstarted) {
        unstarted--;
        become((unsigned)start_order.next());
        running_kernel->call(kernel_arguments);
        finish_thread();
    }
    // Nothing switches back to this fiber before it is restarted.
    if (finished == thread_count) switch_to(&launcher);
    resume_another();
}

int lane() { return (int)(current % WARP); }

unsigned long long meet_warp(WarpOperation operation, unsigned mask, unsigned long long value, int source_lane) {
    if (!(mask >> lane() & 1)) fail("lane %d is not in its own mask %#x", lane(), mask);
    Thread &self = threads[current];
    self.operation = operation, self.mask = mask, self.value = value, self.source_lane = source_lane;
    warps[current / WARP].waiting |= 1u << lane();
    complete_warp_operation(current);
    wait();
    return self.result;
}

void barrier(int line) {
    if (at_barrier && line != barrier_line)
        fail("threads of one block wait at different barriers, on lines %d and %d", barrier_line, line);
    barrier_line = line;
    if (++at_barrier == thread_count) {
        at_barrier = idle_yields = 0;
        Order order(thread_count, order_variant++);
        for (unsigned left = thread_count; left; left--) wake((unsigned)order.next());
    }
    wait();
}

void yield() {
    if (++idle_yields > 100 * thread_count) fail("deadlock: threads spin on memory that no running thread will change");
    ready_first = (ready_first + MAX_THREADS - 1) % MAX_THREADS;
    ready[ready_first] = (unsigned short)current;
    ready_count++;
    threads[current].fiber = current_fiber;
    if (unstarted) return switch_to(new_fiber());
    resume_another();
}

void share(void *memory, size_t bytes) {
    if ((shared_bytes += bytes) > MAX_SHARED_BYTES) fail("more than %u bytes of shared memory", MAX_SHARED_BYTES);
    poison(memory, bytes);
}

static uint3 index_in(dim3 size, unsigned long long linear) {
    return {(unsigned)(linear % size.x), (unsigned)(linear / size.x % size.y), (unsigned)(linear / size.x / size.y)};
}

static void run_block() {
    block_serial++;
    start_order = Order(thread_count, order_variant++);
    unstarted = thread_count;
    finished = fibers_used = at_barrier = idle_yields = ready_count = 0;
    shared_bytes = 0;
    for (unsigned first = 0; first < thread_count; first += WARP)
        warps[first / WARP] = {thread_count - first >= WARP ? ~0u : (1u << (thread_count - first)) - 1, 0};
    current_fiber = &launcher;
    switch_to(new_fiber());
}

static void check_limits(dim3 grid, dim3 block) {
    if (grid.x - 1 >= INT_MAX || grid.y - 1 >= 65535 || grid.z - 1 >= 65535)
        fail("a grid of %u x %u x %u blocks is outside CUDA's limits", grid.x, grid.y, grid.z);
    if (block.x - 1 >= 1024 || block.y - 1 >= 1024 || block.z - 1 >= 64 || block.x * block.y * block.z > MAX_THREADS)
        fail("a block of %u x %u x %u threads is outside CUDA's limits", block.x, block.y, block.z);
    if (block.x * block.y * block.z > running_kernel->max_threads)
        fail("a block of %u threads exceeds __launch_bounds__(%u)", block.x * block.y * block.z, running_kernel->max_threads);
}

static void run_grid(const Function *kernel, dim3 grid, dim3 block, void **arguments) {
    running_kernel = kernel, kernel_arguments = arguments;
    check_limits(grid, block);
    gridDim = grid, blockDim = block;
    thread_count = block.x * block.y * block.z;
    for (unsigned thread = 0; thread < thread_count; thread++) threads[thread].index = index_in(block, thread);
    Order order((unsigned long long)grid.x * grid.y * grid.z, order_variant);
    is_in_block = true;
    for (unsigned long long left = order.count; left; left--) {
        blockIdx = index_in(grid, order.next());
        run_block();
    }
    is_in_block = false;
    check_red_zones();
    running_kernel = nullptr;
}

}  // namespace lp_emulate
