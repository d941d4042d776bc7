/* average.h - the barycentre of a set, or of each of its classes. */
#ifndef ALGO_CLUSTER_AVERAGE_H
#define ALGO_CLUSTER_AVERAGE_H
#include "algo/cluster/dba.h"

struct average_parameters {
    struct metric metric;
    int64_t iterations; /* the most steps of DBA, from 0 */
    bool by_label;      /* then the source has labels on rank 0 */
};

/* A zeroed struct may be freed. */
struct averages {
    struct centers centers; /* in the order of label_compare */
    int64_t *classes;       /* on rank 0, by label: each centre's class in the source's labels */
    double inertia;         /* the sum of all series' costs to their centres */
    int64_t iterations;
    bool has_converged;
};

void averages_free(struct averages *self);

/* Collective, and returns the same on every rank. `init` has a series for each centre to start
 * from, or is NULL. Every rank gets the averages; free them even on failure. */
int average_run(struct context *context, const struct average_parameters *parameters,
                struct source *series, struct source *init, struct averages *averages,
                struct error *err);

/* The same, for an algorithm that goes on to use the members' device. It starts zeroed, and must
 * not be moved. Close it even on failure, and after the last pass, since checkpoints track its
 * state. */
struct averaging {
    struct members members; /* the caller opens these */
    const struct average_parameters *parameters;
    struct source *init;
    struct averages *averages;
    struct progress_span progress;

    struct dba dba;
    int64_t steps; /* the most */
    struct averaging_cursor {
        int64_t has_started, has_converged, has_ended;
    } cursor;
};

int averaging_run(struct averaging *self, struct error *err);
void averaging_close(struct averaging *self);

#endif
