/* stopping.h - how the CPU back end leaves a call early, when core/stop.h has a request.
 *
 * One query or even one pair can take minutes. So once a stop is wanted, tasks are skipped or left
 * half done, and the call then fails. */
#ifndef KERNELS_CPU_STOPPING_H
#define KERNELS_CPU_STOPPING_H
#include <stdatomic.h>
#include <stdint.h>

#include "core/stop.h"

/* Only the calling thread has the request, so it tells the other threads through this flag. */
struct stop_flag {
    _Atomic bool is_raised;
};

/* Returns whether to stop. Any thread may call it. */
static inline bool stop_flag_poll(struct stop_flag *self)
{
    if (stop_is_wanted())
        self->is_raised = true;
    return self->is_raised;
}

/* Ends a call whose tasks polled the flag. Returns `rc`, or ERR_STOPPED if the flag was raised,
 * since the outputs are then incomplete. */
static inline int stop_flag_clear(struct stop_flag *self, int rc, struct error *err)
{
    return atomic_exchange(&self->is_raised, false) && !rc ? stop_fail(err) : rc;
}

/* Limits how often a kernel's loop polls the flag, since a poll reads the clock. */
struct stop_poll {
    struct stop_flag *flag;
    int64_t work; /* since the last poll, in SIMD vectors of cells times channels */
};

/* Adds one step's work, and returns whether to stop. Once it has returned true, it always does. */
static inline bool stop_poll_after(struct stop_poll *self, int64_t work)
{
    enum { WORK_BETWEEN_POLLS = 1 << 19 }; /* some milliseconds of the slowest metric */
    self->work += work;
    if (self->work < WORK_BETWEEN_POLLS)
        return false;
    if (stop_flag_poll(self->flag))
        return true;
    self->work = 0;
    return false;
}

#endif
