#include "kernels/cpu/level.h"

#include <float.h>
#include <stdlib.h>

#include "core/boxes.h"
#include "core/memory.h"

bool level_fits(const struct workspace *exact, struct level_kind kind)
{
    const struct shape *shard = &exact->shard->shape, *queries = &exact->queries->shape;
    if (metric_is_diagonal(&exact->metric, shard, queries))
        return false;
    if (kind.components)
        return projection_applies(&exact->metric, shard->channels) &&
               2 * (kind.components + 1) <= shard->channels;
    return metric_traits(&exact->metric)->has_box_bound &&
           min64(shard->min_length, queries->min_length) >= FEWEST_BOXES * kind.segment;
}

/* Replaces `reduced`, and for a projection *errors, by the series at `positions` of an order. */
static int reduce(struct level_kind kind, const struct basis *basis, const struct series_set *set,
                  const struct order *order, struct range positions, int threads,
                  struct series_set *reduced, double **errors, struct error *err)
{
    series_set_free(reduced);
    if (kind.segment)
        return boxes_make(set, order, positions, kind.segment, threads, reduced, err);
    free(*errors);
    *errors = allocate(range_size(positions), sizeof **errors, "lower bounds", err);
    return *errors ? projection_make(basis, kind.components, set, order, positions, threads,
                                     reduced, *errors, err)
                   : ERR_RESOURCE;
}

int level_open(struct level *level, const struct cpu *cpu, const struct workspace *exact,
               struct level_kind kind, struct range rows, struct range series, struct error *err)
{
    const struct shape *shard = &exact->shard->shape, *queries = &exact->queries->shape;
    const struct basis *basis = cpu->basis;
    free(level->space.memory);
    level->kind = kind;
    if (kind.components)
        level->slack = projection_slack_for(basis, &exact->metric, shard, queries);
    level->space = (struct workspace){
        (kind.segment ? cpu->instructions.lanes
                      : cpu->instructions.projected)[exact->metric.precision],
        kind.segment ? boxes_metric(&exact->metric, kind.segment, shard, queries) : exact->metric,
        &level->columns,
        &level->queries,
        .costs = exact->costs,
        .cost_stride = exact->cost_stride,
        .stop = exact->stop,
        .scratch_limit = exact->scratch_limit};
    int rc = level->queries.values
                 ? 0
                 : reduce(kind, basis, exact->queries, &(struct order){0}, rows, exact->threads,
                          &level->queries, &level->query_errors, err);
    rc = rc ? rc
            : reduce(kind, basis, exact->shard, &exact->columns, series, exact->threads,
                     &level->columns, &level->column_errors, err);
    return rc ? rc : workspace_prepare(&level->space, exact->threads, err);
}

void level_close(struct level *level)
{
    series_set_free(&level->queries);
    series_set_free(&level->columns);
    free(level->query_errors);
    free(level->column_errors);
    free(level->space.memory);
}

double level_limit(const struct level *level, int64_t query, int64_t column, double limit)
{
    if (level->kind.segment) /* the kernel compares unweighted costs; leave room for rounding */
        return 1.01 * (limit + 4 * FLT_MIN) / level->space.metric.box_weight;
    return projection_limit(&level->slack, limit,
                            level->query_errors[query] + level->column_errors[column]);
}

double level_bound(const struct level *level, int64_t query, int64_t column, double cost,
                   double kernel_limit)
{
    if (level->kind.segment) /* the kernel has weighted it */
        return cost;
    /* Of an abandoned pair it is only known that it costs more than the limit. */
    return projection_bound(&level->slack, cost < kernel_limit ? cost : kernel_limit,
                            level->query_errors[query] + level->column_errors[column]);
}
