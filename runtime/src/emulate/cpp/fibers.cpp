// Stacks, and the switch between them.

#if !defined(__ELF__) || !(defined(__x86_64__) || defined(__aarch64__))
#define LP_EMULATE_UCONTEXT
#endif

#ifdef LP_EMULATE_UCONTEXT
#include <ucontext.h>
#else
// Pushes the registers that a call preserves, stores the stack pointer, and pops them from the other stack.
extern "C" __attribute__((visibility("hidden"))) void lp_emulate_switch(void **from, void *to);
asm(".pushsection .text\n.p2align 4\nlp_emulate_switch:\n"
#ifdef __x86_64__
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
#else
    "sub sp, sp, 160; stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]; stp x25, x26, [sp, 48]\n"
    "stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"
    "stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
    "mov x2, sp; str x2, [x0]; mov sp, x1\n"
    "ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x25, x26, [sp, 48]\n"
    "ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]; ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]\n"
    "ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]; add sp, sp, 160\n"
#endif
    "ret\n.popsection");
#endif

namespace lp_emulate {

// CUDA gives a thread at most 512 KiB.
static const size_t STACK_BYTES = 640 << 10, STACK_GUARD_BYTES = 64 << 10;

struct Fiber {
    char *mapping;
#ifdef LP_EMULATE_UCONTEXT
    ucontext_t context;
#else
    void *stack_pointer;
#endif

    // The next switch to this fiber calls `entry`, which must not return. `stagger` spreads stacks over the cache.
    void restart(void (*entry)(), size_t stagger) {
        if (!mapping) mapping = map_stack();
        const size_t usable = STACK_BYTES - stagger * 320 % (32 << 10);
#ifdef LP_EMULATE_UCONTEXT
        getcontext(&context);
        context.uc_stack.ss_sp = mapping + STACK_GUARD_BYTES;
        context.uc_stack.ss_size = usable;
        makecontext(&context, entry, 0);
#else
#ifdef __x86_64__
        const int words = 8, return_address = 6;
#else
        const int words = 20, return_address = 11;
#endif
        void **const frame = (void **)(mapping + STACK_GUARD_BYTES + usable) - words;
        memset(frame, 0, words * sizeof(void *));
        frame[return_address] = (void *)entry;
        stack_pointer = frame;
#endif
    }

    void switch_to(Fiber &next) {
#ifdef LP_EMULATE_UCONTEXT
        swapcontext(&context, &next.context);
#else
        lp_emulate_switch(&stack_pointer, next.stack_pointer);
#endif
    }

    ~Fiber() {
        if (mapping) munmap(mapping, STACK_GUARD_BYTES + STACK_BYTES);
    }

    static char *map_stack() {
        char *const mapping = map_inaccessible(STACK_GUARD_BYTES + STACK_BYTES);
        if (!mapping || mprotect(mapping + STACK_GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE))
            fail("the host has no memory for another thread's stack");
        return mapping;
    }
};

}  // namespace lp_emulate
