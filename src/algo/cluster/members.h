/* members.h - a set that the ranks shard, and the centre that each of its series belongs to: what
 * k-means, k-medoids and averaging share.
 *
 * The shard stays on its back end, unless it needs tiles, and the centres come to it as queries.
 * Every rank holds all centres. A *sweep* is one visit of the whole shard. */
#ifndef ALGO_CLUSTER_MEMBERS_H
#define ALGO_CLUSTER_MEMBERS_H
#include "algo/cluster/centers.h"
#include "algo/pairs/comparison.h"

/* It must not be moved while it is open. */
struct members {
    struct comparison comparison;
    struct shape room; /* of the centres: their count, and the lengths that they may have */
    struct sum_scale scale;
    /* For each series of the shard, its centre as the id, and its cost to that. */
    struct neighbor *nearest;
    int64_t *sizes; /* of each centre, on all ranks; see members_total */
    double inertia; /* the sum of all ranks' costs; see members_total */

    /* As in struct align_batch, for the loaded shard or tile. */
    int64_t *starts, *grouped;
    bool is_grouped; /* they list the whole shard by `nearest`, and the back end has seen them */
};

/* What an algorithm will do, for choosing the device and planning the memory. */
struct members_plan {
    int64_t centers;
    bool aligns;
    double sweeps;        /* at most */
    double comparisons;   /* of each series, at most; an alignment counts as ALIGNMENT_WORK */
    int64_t series_bytes; /* that the algorithm holds for each series of the shard */
    double fixed_bytes;   /* and besides; copies of the centres are counted already */
};

/* Roughly what finding a pair's path takes, in units of finding its cost. */
enum { ALIGNMENT_WORK = 3 };

/* Local. `second` is another input, which is checked and surveyed too; or NULL. Close the members
 * even on failure. */
int members_open(struct members *self, struct context *context, const struct metric *metric,
                 struct source *series, struct source *second, const struct sink *sink,
                 struct error *err);

/* Local. Makes the centres' room large enough for those of `init`, which may be NULL, and checks
 * that it has one for each. Then declares the memory, and begins to open the device. */
int members_plan(struct members *self, const struct members_plan *plan, const struct source *init,
                 struct error *err);

/* Collective. Surveys the inputs, takes up any checkpoint and loads the shard; or in a dry run, a
 * sample of it. */
int members_load(struct members *self, const struct members_plan *plan, struct error *err);

void members_close(struct members *self);

static inline struct context *members_context(const struct members *self)
{
    return self->comparison.context;
}

static inline const struct shape *members_shape(const struct members *self)
{
    return source_shape(self->comparison.train);
}

/* The series of the loaded shard, or sample. */
static inline int64_t members_count(const struct members *self)
{
    return range_size(self->comparison.shard.ids);
}

/* A sweep in which each series is compared so many times. */
struct workload members_sweep(const struct members *self, double comparisons);

/* All that a rank does in the plan. */
struct workload members_workload(const struct members *self, const struct members_plan *plan);

/* These are local. Each gives centres their values: with no samples yet, from a series of the set,
 * or as `init` stores them, without normalising. */
int members_create_centers(const struct members *self, struct centers *centers, struct error *err);
int members_take_series(struct members *self, int64_t id, struct centers *centers, int64_t center,
                        struct error *err);
int members_take_init(struct members *self, struct source *init, struct centers *centers,
                      struct error *err);

/* Local. A sweep that fills costs[query][series of the shard]. */
int members_compare(struct members *self, const struct series_set *queries, double *costs,
                    struct error *err);

/* Local. A sweep that sets `nearest`; of centres that tie, it takes the first. It may be given
 * fewer centres than there is room for. */
int members_assign(struct members *self, const struct series_set *centers, struct error *err);

/* Local. Moves to a new centre the series that are nearer to it, given their costs. */
void members_offer(struct members *self, int64_t center, const double *costs);

/* Collective. Sets `sizes` and `inertia` from `nearest`. */
int members_total(struct members *self, struct error *err);

/* Local. A sweep that calls `visit` for the shard, or for each tile, once that is loaded. `nearest`
 * starts at the set's first series. */
typedef int members_visitor(void *state, const struct series_set *set,
                            const struct neighbor *nearest, struct error *);
int members_visit(struct members *self, members_visitor *visit, void *state, struct error *err);

/* Local. A sweep that aligns each series with its centre. The batch needs no members or scale. */
int members_align(struct members *self, struct align_batch batch, struct error *err);

#endif
