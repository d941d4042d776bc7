/* ucontext only starts each fiber. Switching uses the compiler's own setjmp, which makes no system
 * call. This file is compiled without sanitizers, which would take such
 * a jump for an unwinding. */
#include "tests/emulator/fibers.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, WARP = 32, JUMP_WORDS = 5 };

struct fiber {
    void *resume[JUMP_WORDS];
    bool started, ready;
};

static struct fiber fibers[MAX_FIBERS];
static void *scheduler[JUMP_WORDS];
static int current, unfinished;
static int arrived[MAX_FIBERS / WARP + 1]; /* for each warp; the last is the block's */
static void (*block_body)(void *);
static void *block_argument;

static void stop(const char *reason)
{
    fprintf(stderr, "emulator: %s\n", reason);
    abort();
}

__attribute__((noinline)) static void jump(void **target)
{
    __builtin_longjmp(target, 1);
}

__attribute__((noinline)) static void transfer(void **from, void **target)
{
    if (!__builtin_setjmp(from))
        jump(target);
}

static void serve(void)
{
    for (;;) {
        block_body(block_argument);
        unfinished--;
        transfer(fibers[current].resume, scheduler);
    }
}

__attribute__((noinline)) static void enter_new_fiber(void)
{
    static ucontext_t context;
    static char stacks[MAX_FIBERS][STACK_BYTES];
    if (getcontext(&context))
        stop("cannot make a fiber");
    context.uc_stack = (stack_t){.ss_sp = stacks[current], .ss_size = STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
    stop("cannot start a fiber");
}

__attribute__((noinline)) static void resume_current(void)
{
    struct fiber *fiber = &fibers[current];
    fiber->ready = false;
    if (fiber->started) {
        transfer(scheduler, fiber->resume);
    } else if (!__builtin_setjmp(scheduler)) {
        fiber->started = true;
        enter_new_fiber();
    }
}

void fibers_run(int count, void (*body)(void *), void *argument)
{
    if (count > MAX_FIBERS || count % WARP)
        stop("a block must be whole warps, and not too many");
    block_body = body;
    block_argument = argument;
    for (int i = 0; i < count; i++)
        fibers[i].ready = true;
    for (unfinished = count; unfinished > 0;) {
        bool any_ran = false;
        for (current = 0; current < count; current++) {
            if (fibers[current].ready) {
                any_ran = true;
                resume_current();
            }
        }
        if (!any_ran)
            stop("threads wait for others that will never come");
    }
}

int fiber_index(void)
{
    return current;
}

void fibers_meet(int first, int count)
{
    int *waiting = &arrived[count == WARP ? first / WARP : MAX_FIBERS / WARP];
    if (++*waiting == count) {
        *waiting = 0;
        for (int i = first; i < first + count; i++)
            fibers[i].ready = true;
    }
    transfer(fibers[current].resume, scheduler);
}
