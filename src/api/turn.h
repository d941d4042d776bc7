/* turn.h - a lock for what only one call may use at a time. Unlike a mutex, waiting for it can be
 * stopped, and a child process never waits for a thread that only its parent had. */
#ifndef API_TURN_H
#define API_TURN_H
#include <stdatomic.h>
#include <stdbool.h>

#include "core/error.h"

/* A zeroed one is free. */
struct turn {
    _Atomic int process;        /* that holds it, or 0 */
    const void *_Atomic thread; /* a mark of the one that holds it */
};

/* Whether this process is a fork of the one that loaded the library. */
bool process_is_forked(void);

/* Waits for the turn. `what` names the thing that it guards, and `should_stop` may be NULL. */
int turn_take(struct turn *turn, const char *what, bool (*should_stop)(void *state), void *state,
              struct error *err);

/* Accepts NULL. */
void turn_end(struct turn *turn);

/* Of all reading of files, since HDF5 and other formats' libraries may allow only one thread. */
extern struct turn turn_of_files;

#endif
