/* trial.h - the nearest neighbours of generated series on one back end: timed, and checked. */
#ifndef CMD_TRIAL_H
#define CMD_TRIAL_H
#include "cmd/job.h"
#include "kernels/backend.h"

/* A series depends only on its index, so a smaller trial has the first series of a larger one. */
struct trial {
    struct metric metric;
    struct shape train_shape, query_shape;
    struct series_set train, queries;
    struct neighbor *nearest;

    /* Seconds of the slowest rank. `pruned` is 0 if it was not run. */
    struct {
        double read, load, every_cell, pruned, reduce;
    } seconds;
    double spared; /* the share of pairs that pruning settled */
    uint64_t checked, wrong;
};

/* Collective. The trial starts with its metric, and shapes of one series. Close it even on failure.
 */
int trial_run(struct job *job, int rc, struct engine *engine, struct trial *trial,
              struct error *err);

/* Collective. Counts as wrong the answers that another back end gives differently. */
int trial_repeat(struct job *job, int rc, struct engine *other, struct trial *trial,
                 struct error *err);

void trial_close(struct trial *trial);

#endif
