/* classify.h - the commands classify and regress, for one that presents its results in another way.
 */
#ifndef CMD_CLASSIFY_H
#define CMD_CLASSIFY_H
#include "algo/classify/classify.h"
#include "cmd/pair_inputs.h"

/* Only `opened` runs on every rank. The others see the first k at the first radius, on rank 0. */
struct classify_observer {
    int (*opened)(void *state, const struct pair_inputs *, struct error *);
    void (*predicted)(void *state, const struct prediction *);
    int (*scored)(void *state, const struct scoreboard *, struct error *);
    void *state;
};

/* `observer` may be NULL. */
int classify_command_run(struct job *job, const struct classify_observer *observer,
                         struct error *err);

#endif
