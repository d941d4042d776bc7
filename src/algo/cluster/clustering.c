#include "algo/cluster/clustering.h"

#include <inttypes.h>
#include <limits.h>

#include "core/memory.h"
#include "mpi/variable_size.h"
#include "run/checkpoint.h"

enum { DELIVERED_AT_A_TIME = 1 << 16 };

void clustering_free(struct clustering *self)
{
    centers_free(&self->centers);
    free(self->sizes);
    free(self->history);
}

int clustering_open(struct members *members, struct context *context,
                    const struct cluster_parameters *parameters, struct source *series,
                    struct source *init, const struct cluster_sink *sink, struct error *err)
{
    const int64_t count = source_shape(series)->count;
    const int rc =
        members_open(members, context, &parameters->metric, series, init, &sink->base, err);
    if (!rc && parameters->k > min64(parameters->only_assigns ? INT_MAX : count, INT_MAX / 2))
        return fail(err, ERR_INPUT,
                    "%s has %" PRId64 " series, which cannot make %" PRId64 " clusters; lower -k",
                    series->dataset.name, count, parameters->k);
    if (!rc && parameters->iterations > MOST_ITERATIONS)
        return fail(err, ERR_USAGE, "--iterations is above %d; lower it", MOST_ITERATIONS);
    const double rows = (double)min64(count, DELIVERED_AT_A_TIME);
    context_declare(context, WORK_SCORES,
                    (struct work_size){.fixed = rows * sizeof(struct neighbor) +
                                                2 * (double)history_bytes(parameters)});
    return rc;
}

static size_t bytes_up_to(int64_t iterations)
{
    return sizeof(struct history) + (size_t)(iterations + 1) * sizeof(double);
}

int64_t history_bytes(const struct cluster_parameters *parameters)
{
    return (int64_t)bytes_up_to(parameters->iterations);
}

int history_open(struct history **history, struct context *context,
                 const struct cluster_parameters *parameters, struct error *err)
{
    const int64_t bytes = history_bytes(parameters);
    *history = allocate(bytes, 1, "the inertia of each iteration", err);
    return *history ? checkpoint_track_shared(context, *history, bytes, err) : ERR_RESOURCE;
}

bool history_keep_best(struct history *best, const struct history *ended, int64_t restart)
{
    const bool is_best =
        restart == 0 || ended->inertia[ended->iterations] < best->inertia[best->iterations];
    if (is_best)
        memcpy(best, ended, bytes_up_to(ended->iterations));
    return is_best;
}

struct delivery {
    const struct members *members;
    const int64_t *medoids;
    const struct cluster_sink *sink;
    struct range left; /* of the series */
};

struct delivered_rows {
    struct unit base;
    struct range ids;
    void *nearest; /* on rank 0 */
};

static int next_rows(void *state, double work, void *unit, struct error *err)
{
    (void)work;
    (void)err;
    struct delivery *self = state;
    const struct range ids = range_from(self->left.begin, DELIVERED_AT_A_TIME, self->left.end);
    const double rows = (double)range_size(ids);
    *(struct delivered_rows *)unit =
        (struct delivered_rows){{rows > 0, {.work = rows, .rows = rows}}, ids, NULL};
    self->left.begin = ids.end;
    return 0;
}

static int gather_rows(void *state, void *unit, struct error *err)
{
    const struct members *members = ((const struct delivery *)state)->members;
    struct delivered_rows *rows = unit;
    const struct range shard = members->comparison.shard.ids, own = range_overlap(shard, rows->ids);
    int64_t total = 0;
    return team_gatherv(members_context(members)->team, 0,
                        members->nearest + min64(own.begin, shard.end) - shard.begin,
                        range_size(own), sizeof *members->nearest, &rows->nearest, &total, err);
}

static int write_rows(void *state, void *unit, struct error *err)
{
    const struct delivery *self = state;
    const struct delivered_rows *rows = unit;
    const struct metric *metric = &self->members->comparison.metric;
    const struct neighbor *nearest = rows->nearest;
    int rc = 0;
    for (int64_t id = rows->ids.begin; id < rows->ids.end && !rc; id++, nearest++) {
        const struct cluster_member member = {
            id, nearest->id, self->medoids ? nearest->cost : metric_distance(metric, nearest->cost),
            self->medoids ? self->medoids[nearest->id] : NO_NEIGHBOR};
        rc = self->sink->add(self->sink->base.state, &member, err);
    }
    return rc;
}

static void release_rows(void *unit)
{
    free(((struct delivered_rows *)unit)->nearest);
}

int clustering_deliver(struct clustering *self, struct members *members, const int64_t *medoids,
                       const struct cluster_sink *sink, struct error *err)
{
    struct context *context = members_context(members);
    const int64_t count = members_shape(members)->count, k = members->room.count;
    const int rc = members_total(members, err);
    if (rc || !(self->sizes = allocate(k, sizeof *self->sizes, "the clusters' sizes", err)))
        return rc ? rc : ERR_RESOURCE;
    memcpy(self->sizes, members->sizes, (size_t)k * sizeof *self->sizes);
    self->inertia = members->inertia;
    struct delivery delivery = {members, medoids, sink, {0, count}};
    if (context_is_dry(context))
        delivery.left = members->comparison.shard.ids;
    const struct pass pass = {.is_uninterrupted = true,
                              .unit_size = sizeof(struct delivered_rows),
                              .next = next_rows,
                              .reduce = gather_rows,
                              .write = write_rows,
                              .release = release_rows,
                              .whole = {.work = (double)count, .rows = (double)count},
                              .sink = &sink->base};
    return pass_run(context, &pass, &delivery, err);
}
