/* stopping.h - how the CPU back end leaves a call early, when core/stop.h has a request.
 *
 * One query or even one pair can take minutes. So once a stop is wanted, tasks are skipped or left
 * half done, and the call then fails. Only the calling thread has the request; it tells the other
 * threads through `struct cpu`. */
#ifndef KERNELS_CPU_STOPPING_H
#define KERNELS_CPU_STOPPING_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

struct cpu;

/* For any thread, before a task. `self` may be NULL. */
bool cpu_is_stopping(struct cpu *self);

/* At the end of a call whose tasks asked. If any stopped, no output is right. */
int cpu_fail_if_stopped(struct cpu *self, int rc, struct error *err);

/* For a kernel's loop, whose steps may be too short to ask in each. */
struct stop_poll {
    struct cpu *cpu;
    int64_t vectors; /* of cells times channels, since the last question */
};

/* Counts a step's work. Once it has returned true, it always does. */
static inline bool stop_poll_after(struct stop_poll *self, int64_t vectors)
{
    enum { VECTORS_BETWEEN_QUESTIONS = 1 << 19 }; /* from 0.3 ms for DTW to 15 ms for soft-DTW */
    self->vectors += vectors;
    if (self->vectors < VECTORS_BETWEEN_QUESTIONS)
        return false;
    if (cpu_is_stopping(self->cpu))
        return true;
    self->vectors = 0;
    return false;
}

#endif
