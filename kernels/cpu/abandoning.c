/* The kernel visits only the cells that a pair's limit leaves, so a low limit early on matters
 * most. The first limits come from the diagonal paths. docs/elastic-pruning.md has the proofs. */
#include "kernels/cpu/abandoning.h"

#include <math.h>
#include <stdio.h>

#include "core/memory.h"

bool abandoning_applies(const struct cpu *cpu, const struct batch *batch)
{
    return metric_abandons_without_bounds(&cpu->base.metric, batch->queries->shape.channels) &&
           cpu->base.pruning != PRUNING_NONE && batch->lists && !batch->costs;
}

/* Returns how many pairs were abandoned. */
static int64_t fill_lists(struct workspace space, const struct batch *batch, bool uses_limits)
{
    const int64_t count = range_size(batch->columns), queries = batch->queries->shape.count;
    int64_t abandoned = 0;
    space.limiting = uses_limits ? batch : NULL;
    for (struct range rows = {0, 0}; rows.end < queries;) {
        rows = range_from(rows.end, even_piece(queries, BLOCK_QUERIES), queries);
        /* Limits fall only between blocks, so those start small and double. */
        const int64_t fewest = uses_limits
                                   ? space.kernel->lanes * ceil_div(space.threads, range_size(rows))
                                   : BLOCK_SERIES;
        for (struct range series = {0, 0}; series.end < count;) {
            series = range_from(series.end, min64(max64(series.end, fewest), BLOCK_SERIES), count);
            abandoned += block_compute(&space, rows, series);
            block_deliver(&space, batch, rows, series);
        }
    }
    return abandoned;
}

static bool lacks_limits(const struct batch *batch)
{
    for (int64_t q = 0; q < batch->queries->shape.count; q++)
        if (!batch->limits || batch->limits[q] == INFINITY)
            return true;
    return false;
}

/* Sets each limit to the last cost of its sorted list, or to the given one if that is lower. */
static const double *take_limits(const struct neighbor *lists, int64_t k, int64_t count,
                                 const double *given, double *limits)
{
    for (int64_t i = 0; i < count; i++)
        limits[i] = fmin(lists[(i + 1) * k - 1].cost, given ? given[i] : INFINITY);
    return limits;
}

int abandoning_compare(struct cpu *cpu, const struct workspace *space, const struct batch *batch,
                       struct error *err)
{
    const int64_t queries = batch->queries->shape.count, columns = range_size(batch->columns);
    const int64_t reversed = batch->reverse_lists ? columns : 0;
    const struct shape *shard = &space->shard->shape;
    struct workspace diagonal = *space;
    diagonal.metric.radius = diagonal.metric.slope = 0;
    const bool has_diagonal = metric_is_diagonal(&diagonal.metric, shard, &batch->queries->shape);
    const bool warps = !metric_is_diagonal(&space->metric, shard, &batch->queries->shape);
    struct batch limited = *batch;
    double *limits = NULL;
    if (has_diagonal && warps && metric_traits(&space->metric)->falls_with_radius &&
        lacks_limits(batch)) {
        if (!(limits = allocate(queries + reversed, sizeof *limits, "limits", err)))
            return ERR_RESOURCE;
        (void)fill_lists(diagonal, batch, false);
        limited.limits = take_limits(batch->lists, batch->k, queries, batch->limits, limits);
        limited.reverse_limits = take_limits(batch->reverse_lists, batch->k, reversed,
                                             batch->reverse_limits, limits + queries);
        batch_clear(batch);
    }
    const int64_t abandoned = fill_lists(*space, &limited, true);
    free(limits);
    snprintf(cpu->base.strategy, sizeof cpu->base.strategy, "early abandoning");
    cpu->base.settled[STAGE_ABANDONED] += (uint64_t)abandoned;
    cpu->base.settled[STAGE_EXACT] += (uint64_t)(queries * columns - abandoned);
    return 0;
}
