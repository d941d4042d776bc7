/* stopping.h - how the CPU back end leaves a call early, when core/stop.h has a request.
 *
 * One query or even one pair can take minutes. So once a stop is wanted, tasks are skipped or left
 * half done, and the call then fails. */
#ifndef KERNELS_CPU_STOPPING_H
#define KERNELS_CPU_STOPPING_H
#include <stdatomic.h>
#include <stdint.h>

#include "core/stop.h"

/* Only the calling thread has the request, so it tells the other threads through this. */
struct stop_flag {
    _Atomic bool is_raised;
};

/* For any thread, before a task. `self` may be NULL. */
static inline bool stop_flag_poll(struct stop_flag *self)
{
    if (self && stop_is_wanted())
        self->is_raised = true;
    return self && self->is_raised;
}

/* At the end of a call whose tasks polled. If any stopped, no output is right, so it fails. */
static inline int stop_flag_clear(struct stop_flag *self, int rc, struct error *err)
{
    return atomic_exchange(&self->is_raised, false) && !rc ? stop_fail(err) : rc;
}

/* For a kernel's loop, whose steps may be too short to ask in each. */
struct stop_poll {
    struct stop_flag *flag;
    int64_t vectors; /* of cells times channels, since the last question */
};

/* Counts a step's work. Once it has returned true, it always does. */
static inline bool stop_poll_after(struct stop_poll *self, int64_t vectors)
{
    enum { VECTORS_BETWEEN_QUESTIONS = 1 << 19 }; /* from 0.3 ms for DTW to 15 ms for soft-DTW */
    self->vectors += vectors;
    if (self->vectors < VECTORS_BETWEEN_QUESTIONS)
        return false;
    if (stop_flag_poll(self->flag))
        return true;
    self->vectors = 0;
    return false;
}

#endif
