/* The reference back end: slow, scalar and plainly right. The others are tested against it. */
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/reference/reference.h"

/* An insertion into a sorted list. */
static void insert(struct neighbor *list, int64_t k, struct neighbor candidate)
{
    int64_t place = k;
    for (; place > 0 && neighbor_precedes(candidate, list[place - 1]); place--)
        if (place < k)
            list[place] = list[place - 1];
    if (place < k)
        list[place] = candidate;
}

static int reference_compare(struct engine *self, const struct batch *batch, struct error *err)
{
    double *row = allocate(reference_room(&batch->queries->shape, &self->shard->shape), sizeof *row,
                           "a row of costs", err);
    if (!row)
        return ERR_RESOURCE;
    batch_clear(batch);
    self->settled[STAGE_EXACT] +=
        (uint64_t)(batch->queries->shape.count * range_size(batch->columns));
    int64_t k = batch->k, width = range_size(batch->columns);
    for (int64_t q = 0; q < batch->queries->shape.count; q++) {
        for (int64_t i = 0; i < width; i++) {
            int64_t member = batch->columns.begin + i;
            double cost =
                reference_pair(&self->metric, batch->queries, q, self->shard, member, row);
            if (batch->costs)
                batch->costs[q * width + i] = cost;
            if (batch_excludes(batch, q, member))
                continue;
            if (batch->lists)
                insert(batch->lists + q * k, k,
                       (struct neighbor){cost, self->shard->first_id + member, 0});
            if (batch->reverse_lists)
                insert(batch->reverse_lists + i * k, k,
                       (struct neighbor){cost, batch->queries->first_id + q, 0});
        }
    }
    free(row);
    return 0;
}

static int reference_compare_listed(struct engine *self, const struct pair_list *pairs,
                                    struct error *err)
{
    double *row = allocate(reference_room(&pairs->queries->shape, &self->shard->shape), sizeof *row,
                           "a row of costs", err);
    if (!row)
        return ERR_RESOURCE;
    for (int64_t q = 0; q < pairs->queries->shape.count; q++)
        for (int64_t i = pairs->starts[q]; i < pairs->starts[q + 1]; i++)
            pairs->costs[i] = reference_pair(&self->metric, pairs->queries, q, self->shard,
                                             pairs->members[i], row);
    free(row);
    return 0;
}

static int reference_integrate(struct engine *self, struct range pieces, struct piece_areas *each,
                               struct error *err)
{
    (void)self;
    (void)err;
    for (int64_t piece = pieces.begin; piece < pieces.end; piece++, each++) {
        double middles = 0, edges = 0;
        for (int64_t i = piece * PIECE_INTERVALS; i < (piece + 1) * PIECE_INTERVALS; i++) {
            middles += integral_height((double)i + 0.5);
            edges += integral_height((double)i) + integral_height((double)i + 1);
        }
        each->by_rule[RULE_MIDPOINT] = integral_step() * middles;
        each->by_rule[RULE_TRAPEZOID] = integral_step() / 2 * edges;
        each->by_rule[RULE_SIMPSON] = integral_step() / 6 * (edges + 4 * middles);
    }
    return 0;
}

static int reference_load(struct engine *self, const struct series_set *shard,
                          const struct metric *metric, struct error *err)
{
    const int rc = engine_check_metric(self, metric, err);
    if (rc)
        return rc;
    self->shard = shard;
    self->metric = *metric;
    return 0;
}

static int reference_open(const struct placement *placement, struct engine **engine,
                          struct error *err)
{
    (void)placement;
    struct engine *self = allocate(1, sizeof *self, "the reference back end", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct engine){.backend = &backend_reference,
                            .device = "CPU, scalar, 1 thread",
                            .work_per_second = 5e8,
                            .filling_pairs = 1};
    *engine = self;
    return 0;
}

static void reference_close(struct engine *engine)
{
    free(engine);
}

const struct backend backend_reference = {"reference",
                                          reference_open,
                                          reference_load,
                                          reference_compare,
                                          reference_compare_listed,
                                          reference_close,
                                          reference_open_scanner,
                                          reference_open_joiner,
                                          reference_integrate,
                                          .is_tuned = false,
                                          .open_features = reference_open_features,
                                          .align = reference_align};
