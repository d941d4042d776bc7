/* classify.h - the classify command, for commands that are a translation onto it. */
#ifndef CMD_CLASSIFY_H
#define CMD_CLASSIFY_H
#include "cmd/experiment.h"
#include "cmd/scores.h"

struct prediction {
    int64_t query, fold;
    const char *label, *predicted;
    double distance;
};

/* Only `opened` runs on every rank; the others see the first k and radius, on rank 0. */
struct classify_observer {
    int (*opened)(void *context, const struct experiment *, struct error *);
    void (*predicted)(void *context, const struct prediction *);
    int (*scored)(void *context, const struct scores *, struct error *);
    void *context;
};

/* `observer` may be NULL. */
int classify_run(struct job *job, const struct classify_observer *observer, struct error *err);

#endif
