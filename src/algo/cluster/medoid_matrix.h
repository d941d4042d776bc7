/* medoid_matrix.h - the costs between all *points* of k-medoids, which are the series of a set, or
 * an even sample of them. Each rank keeps the columns of its own points, in memory. */
#ifndef ALGO_CLUSTER_MEDOID_MATRIX_H
#define ALGO_CLUSTER_MEDOID_MATRIX_H
#include "algo/cluster/members.h"
#include "core/random.h"

/* A zeroed struct may be closed. It must not be moved while it is open. */
struct medoid_matrix {
    struct members *members;
    struct range own; /* this rank's points */
    void *cells;      /* [point][own point], in the metric's precision */
    struct medoid_matrix_cursor {
        int64_t points;
        int64_t rows; /* that are computed */
        double highest_cost;
    } cursor;

    /* Of a sample: its series, and the shard of the own ones, which borrows the members' engine. */
    int64_t *ids;
    struct series_set sample;
    struct shard sample_shard;

    int64_t rows_at_a_time, saved_rows;
    double *costs; /* of those rows */
    double work_per_second;
};

/* The `index`-th of `count` different numbers below `total`, in ascending order: a draw from each
 * of `count` even strata. */
int64_t stratified_draw(struct random *random, int64_t index, int64_t count, int64_t total);

/* Collective, between members_plan and members_load. Chooses the number of points and declares
 * their memory. With `sample` 0 they are all series if that fits, and otherwise a sample whose size
 * depends only on k. `point_bytes` are the caller's, for each own point. */
int medoid_matrix_plan(struct medoid_matrix *self, struct members *members, int64_t sample,
                       int64_t point_bytes, struct error *err);

/* Collective, once the members are loaded. Draws any sample from `seed`. */
int medoid_matrix_open(struct medoid_matrix *self, uint64_t seed, struct error *err);

/* Collective. A dry run computes only the first rows. */
int medoid_matrix_compute(struct medoid_matrix *self, struct progress_span progress,
                          struct error *err);

/* Collective. For the `save` of every later pass. */
int medoid_matrix_save(struct medoid_matrix *self, struct error *err);

/* Collective. Lists the k nearest points of each of the k queries. */
int medoid_matrix_find_nearest(struct medoid_matrix *self, const struct series_set *queries,
                               struct neighbor *lists, struct error *err);

/* Local. Gives the back end the members' shard again, if it had a sample. */
int medoid_matrix_give_back_engine(struct medoid_matrix *self, struct error *err);

void medoid_matrix_close(struct medoid_matrix *self);

/* The points that this rank can go through. In a dry run, the few that stand in for all. */
static inline int64_t medoid_matrix_height(const struct medoid_matrix *self)
{
    return context_is_dry(members_context(self->members)) ? self->cursor.rows : self->cursor.points;
}

static inline const void *medoid_matrix_row(const struct medoid_matrix *self, int64_t point)
{
    const size_t size = precision_size(self->members->comparison.metric.precision);
    return (const char *)self->cells + (size_t)(point * range_size(self->own)) * size;
}

static inline int64_t medoid_matrix_series(const struct medoid_matrix *self, int64_t point)
{
    return self->ids ? self->ids[point] : point;
}

#endif
