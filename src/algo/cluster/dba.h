/* dba.h - DTW barycentre averaging (DBA) of all centres at once.
 *
 * A step aligns each series with its centre, and makes each sample of a centre the mean of the
 * samples that meet it. A centre is *settled*, and takes no more steps, once its members' mean cost
 * has stopped changing. A step that raises that cost is undone. All ranks hold the same state. */
#ifndef ALGO_CLUSTER_DBA_H
#define ALGO_CLUSTER_DBA_H
#include "algo/cluster/members.h"

enum { DEFAULT_DBA_STEPS = 30 };

/* A zeroed struct may be closed. It must not be moved while it is open. */
struct dba {
    struct members *members; /* with their sizes */
    struct centers centers;
    struct centers previous; /* each as it was before its latest step */
    double *costs;           /* for each of those, the sum over its members; infinite at first */
    bool *is_settled;
    int64_t steps; /* since dba_begin */

    /* One block, for one message. */
    struct exact_sum *cost_sums;
    struct sample_sum *sums;
};

/* Refuses, by name, a metric under which series cannot be averaged. `remedy` ends the message. */
int dba_check_metric(const struct metric *metric, const char *remedy, struct error *err);

/* Whether the cost is the squared Euclidean distance, so that one step finds the barycentre. `init`
 * has the first centres, or is NULL. */
bool dba_is_diagonal(const struct metric *metric, const struct shape *series,
                     const struct source *init);

/* Whether a mean cost has changed by less than `tolerance`. That shrinks for costs below 0.01, so
 * that data in small units are not taken to have converged at once. */
bool dba_has_converged(double before, double now, double tolerance);

/* Collective, once the members are loaded. In a resumed run it gets its saved state. */
int dba_open(struct dba *self, struct members *members, struct error *err);

/* Collective. Makes each centre the plain mean of its members. If their lengths differ, it gets the
 * mean length, and they are stretched to that. */
int dba_take_means(struct dba *self, struct error *err);

/* Local. Call it whenever the centres or their members have changed. */
void dba_begin(struct dba *self);

bool dba_is_settled(const struct dba *self);

/* Collective. One sweep. */
int dba_step(struct dba *self, struct error *err);

/* Collective. One sweep, after which `costs` are those of the centres themselves. */
int dba_measure(struct dba *self, struct error *err);

void dba_close(struct dba *self);

#endif
