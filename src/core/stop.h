/* stop.h - lets any long loop end early, when the library's caller asks for that.
 *
 * The request belongs to the thread that made the call, so no loop needs a parameter for it, and
 * other calls in the process go on. The program never sets one: it stops between units of work,
 * where it can save a checkpoint. */
#ifndef CORE_STOP_H
#define CORE_STOP_H
#include <stdbool.h>

#include "core/error.h"

struct stop_request {
    bool (*is_made)(void *state); /* for any thread; once true, it stays so; NULL for never */
    void *state;
};

/* This thread's request, to hand on to the threads that help it. */
struct stop_request stop_current(void);

/* Gives this thread a request, and returns the one that it had. */
struct stop_request stop_exchange(struct stop_request request);

bool stop_is_wanted(void);

/* Fails with ERR_STOPPED if a stop is wanted. */
int stop_check(struct error *err);

/* Returns that failure. */
int stop_fail(struct error *err);

#endif
