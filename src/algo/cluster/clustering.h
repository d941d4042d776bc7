/* clustering.h - what k-means and k-medoids take and return, and the steps that both need. */
#ifndef ALGO_CLUSTER_CLUSTERING_H
#define ALGO_CLUSTER_CLUSTERING_H
#include "algo/cluster/members.h"

/* The inertia of each iteration is kept, so their number has a limit. */
enum { MOST_ITERATIONS = 100000 };

struct cluster_parameters {
    struct metric metric;
    int64_t k;
    uint64_t seed;
    int64_t restarts;   /* from 1 */
    int64_t iterations; /* the most in a restart, from 0 */
    int64_t dba_steps;  /* k-means: the most in an iteration, from 1 */
    /* k-medoids: the series to choose medoids from; 0 for all, unless their matrix does not fit. */
    int64_t sample;
    bool only_assigns; /* k-means: given centres stay as they are, even those without members */
};

struct cluster_member {
    int64_t series, cluster;
    double distance;
    int64_t medoid; /* only in k-medoids */
};

struct cluster_sink {
    struct sink base;
    int (*add)(void *state, const struct cluster_member *, struct error *); /* by series */
};

/* The course of one restart. Checkpoints store it as it is. */
struct history {
    int64_t iterations;
    int64_t has_converged;
    double inertia[]; /* at the start, and after each iteration */
};

/* A zeroed struct may be freed. */
struct clustering {
    struct centers centers;
    int64_t *sizes;
    double inertia;
    struct history *history; /* of the best restart */
    int64_t sample;          /* the series that medoids were chosen from, or 0 if it was all */
    struct pair_figures figures;
};

void clustering_free(struct clustering *self);

/* Local. As members_open, and it checks the parameters. */
int clustering_open(struct members *members, struct context *context,
                    const struct cluster_parameters *parameters, struct source *series,
                    struct source *init, const struct cluster_sink *sink, struct error *err);

int64_t history_bytes(const struct cluster_parameters *parameters);

/* Collective. Makes a history that checkpoints track. The caller frees it even on failure. */
int history_open(struct history **history, struct context *context,
                 const struct cluster_parameters *parameters, struct error *err);

/* Takes over the history of a restart that has ended, if it is the first or has the least inertia.
 * Returns whether it did. */
bool history_keep_best(struct history *best, const struct history *ended, int64_t restart);

/* Collective, once the members are assigned to the final centres. Sets the sizes and the inertia,
 * which is the sum of the costs in `nearest`, and feeds the sink. With `medoids`, those costs have
 * been turned into distances. */
int clustering_deliver(struct clustering *self, struct members *members, const int64_t *medoids,
                       const struct cluster_sink *sink, struct error *err);

#endif
