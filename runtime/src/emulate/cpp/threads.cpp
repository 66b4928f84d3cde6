// Runs a grid, one block at a time, unless its blocks ask to run together.
//
// A fiber runs thread after thread as plain calls, until one has to wait. That thread keeps the fiber, and another
// takes over. The thread that was woken last runs first, so that warps drift as far apart as the kernel lets them.
// Blocks drift too: one runs until all that it can do is spin.

namespace lp_emulate {

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

static const unsigned MAX_THREADS = 1024, WARP = 32, MAX_SHARED_BYTES = 48 << 10;
static const unsigned MAX_SHARED_VARIABLES = 256, MAX_RESIDENT = 4;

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

struct Block {
    bool is_running;
    uint3 index;
    long long serial;
    Fiber fibers[MAX_THREADS];
    Thread threads[MAX_THREADS];
    Warp warps[MAX_THREADS / WARP];
    Order start_order;
    unsigned unstarted, finished, fibers_used, at_barrier, spins;
    int barrier_line;
    // The threads that can go on, as a ring.
    unsigned short ready[MAX_THREADS];
    unsigned ready_first, ready_count;
    // Shared variables are static ones, so their contents wait here while another block runs.
    struct {
        void *memory;
        size_t bytes;
    } shared[MAX_SHARED_VARIABLES];
    unsigned shared_count;
    size_t shared_bytes;
    char saved[MAX_SHARED_BYTES];
};

static Block blocks[MAX_RESIDENT], *block;
static Fiber launcher, *current_fiber;
static uint3 thread_indices[MAX_THREADS];
static unsigned thread_count, current, idle_yields;
// How many blocks may run at once.
static unsigned resident;

static void wake(unsigned thread) {
    block->ready[(block->ready_first + block->ready_count++) % MAX_THREADS] = (unsigned short)thread;
}

static void run_threads();

static Fiber *new_fiber() {
    block->fibers[block->fibers_used].restart(run_threads, block->fibers_used);
    return &block->fibers[block->fibers_used++];
}

static void switch_to(Fiber *next) {
    Fiber *const previous = current_fiber;
    current_fiber = next;
    if (next != previous) previous->switch_to(*next);
}

static void become(unsigned thread) {
    current = thread;
    threadIdx = thread_indices[thread];
}

static void resume_another() {
    if (!block->ready_count && block->at_barrier && block->finished)
        fail("%u threads wait at the __syncthreads() on line %d, but %u have returned", block->at_barrier,
             block->barrier_line, block->finished);
    if (!block->ready_count) fail("deadlock: every thread waits for another, at a barrier or a warp operation");
    become(block->ready[(block->ready_first + --block->ready_count) % MAX_THREADS]);
    switch_to(block->threads[current].fiber);
}

static void wait() {
    block->threads[current].fiber = current_fiber;
    if (!block->ready_count && block->unstarted) return switch_to(new_fiber());
    resume_another();
}

// Completes the operation of a waiting lane if all the lanes that it names have arrived or returned.
static bool complete_warp_operation(unsigned thread) {
    Warp &warp = block->warps[thread / WARP];
    Thread *const lanes = block->threads + thread / WARP * WARP;
    const unsigned mask = block->threads[thread].mask, members = mask & warp.alive;
    if (members & ~warp.waiting) return false;
    unsigned ballot = 0;
    for (unsigned left = members; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        if (lanes[lane].mask != mask) return false;
        if (lanes[lane].operation != block->threads[thread].operation)
            fail("lanes of one mask run different warp operations");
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
    block->spins = idle_yields = 0;
    return true;
}

static void finish_thread() {
    Warp &warp = block->warps[current / WARP];
    warp.alive &= ~(1u << current % WARP);
    block->finished++;
    block->spins = idle_yields = 0;
    for (unsigned left = warp.waiting; left; left &= (left - 1) & warp.waiting)
        complete_warp_operation(current / WARP * WARP + __builtin_ctz(left));
}

static void run_threads() {
    while (block->unstarted) {
        block->unstarted--;
        become((unsigned)block->start_order.next());
        running_kernel->call(kernel_arguments);
        finish_thread();
    }
    // Nothing switches back to this fiber before it is restarted.
    if (block->finished == thread_count) switch_to(&launcher);
    resume_another();
}

int lane() { return (int)(current % WARP); }

unsigned long long meet_warp(WarpOperation operation, unsigned mask, unsigned long long value, int source_lane) {
    if (!(mask >> lane() & 1)) fail("lane %d is not in its own mask %#x", lane(), mask);
    Thread &self = block->threads[current];
    self.operation = operation, self.mask = mask, self.value = value, self.source_lane = source_lane;
    block->warps[current / WARP].waiting |= 1u << lane();
    complete_warp_operation(current);
    wait();
    return self.result;
}

void barrier(int line) {
    if (block->at_barrier && line != block->barrier_line)
        fail("threads of one block wait at different barriers, on lines %d and %d", block->barrier_line, line);
    block->barrier_line = line;
    if (++block->at_barrier == thread_count) {
        block->at_barrier = block->spins = idle_yields = 0;
        Order order(thread_count, order_variant++);
        for (unsigned left = thread_count; left; left--) wake((unsigned)order.next());
    }
    wait();
}

void yield() {
    if (++idle_yields > 100 * thread_count + 10000)
        fail("deadlock: threads spin on memory that no running thread will change, as when a grid barrier or a flag is missing");
    block->ready_first = (block->ready_first + MAX_THREADS - 1) % MAX_THREADS;
    block->ready[block->ready_first] = (unsigned short)current;
    block->ready_count++;
    block->threads[current].fiber = current_fiber;
    if (block->unstarted) return switch_to(new_fiber());
    if (resident > 1 && ++block->spins >= block->ready_count) return switch_to(&launcher);
    resume_another();
}

// A GPU may be shared, so now and then there is room for fewer blocks than the kernel would like.
void run_blocks_together() {
    if (resident == 1) resident = order_variant % 5 ? MAX_RESIDENT : 2;
}

void share(void *memory, size_t bytes) {
    for (unsigned at = 0; at < block->shared_count; at++)
        if (block->shared[at].memory == memory) return;
    if ((block->shared_bytes += bytes) > MAX_SHARED_BYTES) fail("more than %u bytes of shared memory", MAX_SHARED_BYTES);
    if (block->shared_count == MAX_SHARED_VARIABLES) fail("more than %u shared variables", MAX_SHARED_VARIABLES);
    block->shared[block->shared_count++] = {memory, bytes};
    poison(memory, bytes);
}

static void copy_shared(bool is_saving) {
    char *saved = block->saved;
    for (unsigned at = 0; at < block->shared_count; saved += block->shared[at++].bytes) {
        void *const memory = block->shared[at].memory;
        memcpy(is_saving ? saved : memory, is_saving ? memory : saved, block->shared[at].bytes);
    }
}

static uint3 index_in(dim3 size, unsigned long long linear) {
    return {(unsigned)(linear % size.x), (unsigned)(linear / size.x % size.y), (unsigned)(linear / size.x / size.y)};
}

static void start_block(uint3 index) {
    static long long last_serial;
    block->is_running = true, block->index = index, block->serial = ++last_serial;
    block->start_order = Order(thread_count, order_variant++);
    block->unstarted = thread_count;
    block->finished = block->fibers_used = block->at_barrier = block->ready_count = block->shared_count = 0;
    block->shared_bytes = idle_yields = 0;
    for (unsigned first = 0; first < thread_count; first += WARP)
        block->warps[first / WARP] = {thread_count - first >= WARP ? ~0u : (1u << (thread_count - first)) - 1, 0};
}

// Returns when the block has ended, or waits for another.
static void run_block() {
    blockIdx = block->index, block_serial = block->serial, block->spins = 0;
    copy_shared(false);
    current_fiber = &launcher;
    if (block->unstarted) switch_to(new_fiber());
    else resume_another();
    block->is_running = block->finished < thread_count;
    if (block->is_running) copy_shared(true);
}

static void check_limits(dim3 grid, dim3 block) {
    if (grid.x - 1 >= INT_MAX || grid.y - 1 >= 65535 || grid.z - 1 >= 65535)
        fail("a grid of %u x %u x %u blocks is outside CUDA's limits", grid.x, grid.y, grid.z);
    if (block.x - 1 >= 1024 || block.y - 1 >= 1024 || block.z - 1 >= 64 || block.x * block.y * block.z > MAX_THREADS)
        fail("a block of %u x %u x %u threads is outside CUDA's limits", block.x, block.y, block.z);
    if (block.x * block.y * block.z > running_kernel->max_threads)
        fail("a block of %u threads exceeds __launch_bounds__(%u)", block.x * block.y * block.z, running_kernel->max_threads);
}

static void run_grid(const Function *kernel, dim3 grid, dim3 shape, void **arguments) {
    running_kernel = kernel, kernel_arguments = arguments;
    check_limits(grid, shape);
    gridDim = grid, blockDim = shape;
    thread_count = shape.x * shape.y * shape.z;
    for (unsigned thread = 0; thread < thread_count; thread++) thread_indices[thread] = index_in(shape, thread);
    for (Block &place : blocks) place.is_running = false;
    Order order((unsigned long long)grid.x * grid.y * grid.z, order_variant);
    is_in_block = true, resident = 1;
    for (unsigned long long unstarted = order.count, left = order.count, turn = 0; left; turn++) {
        block = &blocks[turn % resident];
        if (!block->is_running && unstarted) unstarted--, start_block(index_in(grid, order.next()));
        if (!block->is_running) continue;
        run_block();
        left -= !block->is_running;
    }
    is_in_block = false;
    check_red_zones();
    running_kernel = nullptr;
}

}  // namespace lp_emulate
