/* Cuts a batch into blocks of pairs, and prepares each block's levels for pruned_block.c. */
#include "kernels/cpu/cascade.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/cpu/cascade_choice.h"
#include "kernels/cpu/pruned_block.h"

/* The most values in a block's columns. Their boxes take up to twice as much memory. */
enum { BLOCK_VALUES = 1 << 22 };

/* Projections of a large shard may take more values, up to half as many as the shard: a query's
 * first pairs in each block are computed exactly, which a narrow block would not repay. */
enum { MOST_PROJECTED_VALUES = 1 << 25 };

/* The columns' limits come mostly from earlier rows, so the first blocks have few rows. */
enum { FIRST_ROWS = 16 };

/* The least work of a heavy pair, in the units of metric_pair_work. */
static const double HEAVY_PAIR_WORK = 2e6;

static void take_ends(const struct pruned_block *self)
{
    const struct series_set *shard = self->exact->shard;
    for (int64_t place = 0; place < range_size(self->series); place++) {
        const int64_t index = order_at(&self->exact->columns, self->series.begin + place);
        const int64_t length = shape_length(&shard->shape, index);
        for (int64_t i = 0; i < 2 * shard->shape.channels; i++)
            self->ends[i * range_size(self->series) + place] = series_sample(
                shard, series_values(shard, index), i / 2 * length + i % 2 * (length - 1));
    }
}

int64_t cascade_block_width(const struct shape *shard)
{
    return clamp64(BLOCK_VALUES / (shard->channels * shard->max_length) / MAX_LANES * MAX_LANES,
                   MAX_LANES, BLOCK_SERIES);
}

static int64_t block_width(const struct pruned_block *self)
{
    const struct cascade *cascade = &self->cpu->cascade;
    const struct shape *shard = &self->exact->shard->shape;
    /* A rotated copy of the shard takes the memory that wider blocks would need. */
    if (cascade->kinds->segment || self->exact->metric.rotate)
        return cascade_block_width(shard);
    int64_t words = 0;
    for (int level = 0; level < cascade->levels; level++)
        words += projection_words(cascade->kinds[level].components);
    const int64_t values =
        clamp64(shape_all_values(shard) / 2, BLOCK_VALUES, MOST_PROJECTED_VALUES);
    return even_piece(range_size(self->batch->columns),
                      clamp64(values / (words * shard->max_length), MAX_LANES, BLOCK_SERIES));
}

static int prune_batch(struct pruned_block *self, struct error *err)
{
    const struct cascade *cascade = &self->cpu->cascade;
    const struct shape *shard = &self->exact->shard->shape;
    const int64_t queries = self->batch->queries->shape.count,
                  columns = range_size(self->batch->columns);
    const int64_t width = block_width(self);
    const int64_t first_rows = self->is_heavy && !pruned_block_may_guess_columns(self)
                                   ? min64(self->exact->threads, FIRST_ROWS)
                                   : FIRST_ROWS;
    const bool has_ends = cascade->kinds->segment && workspace_abandons(self->exact);
    self->ends =
        has_ends ? allocate(2 * shard->channels * width, sizeof *self->ends, "lower bounds", err)
                 : NULL;
    int rc = has_ends && !self->ends ? ERR_RESOURCE : 0;
    while (self->series.end < columns && !rc) {
        self->series = range_from(self->series.end, width, columns);
        if (self->ends)
            take_ends(self);
        for (int level = 0; level < cascade->levels && !rc; level++)
            rc = level_open(&self->levels[level], self->cpu, self->exact, cascade->kinds[level],
                            (struct range){0, queries}, self->series, err);
        for (self->rows.end = 0; self->rows.end < queries && !rc;) {
            const int64_t height = self->batch->reverse_lists
                                       ? clamp64(self->rows.end, first_rows, BLOCK_QUERIES)
                                       : BLOCK_QUERIES;
            self->rows = range_from(self->rows.end, height, queries);
            rc = pruned_block_compare(self, err);
        }
    }
    return rc;
}

/* The wavefront kernel never abandons. That costs little only after projections, whose pairs have
 * one path, and which leave the pairs that are near their limits. */
static void plan_single_pairs(struct pruned_block *self)
{
    const struct workspace *exact = self->exact;
    const struct cascade *cascade = &self->cpu->cascade;
    const struct wavefront_plan plan =
        self->cpu->instructions.wavefront[exact->metric.precision]->plan(
            &exact->metric, &exact->shard->shape, &exact->queries->shape, 1);
    const double margin = 1.1;
    self->single_plan = plan;
    if (cascade->kinds[cascade->levels - 1].components &&
        plan.scratch_bytes + plan.edge_bytes <= exact->needs.scratch_bytes)
        self->most_single = (int64_t)fmin(exact->kernel->lanes / (margin * plan.overhead),
                                          exact->kernel->lanes - 1);
}

int cascade_compare(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                    bool *is_done, struct error *err)
{
    const struct cascade *cascade = &cpu->cascade;
    int rc = cascade->is_chosen && metric_is_tuned_alike(&cascade->metric, &exact->metric)
                 ? 0
                 : cascade_choose(cpu, exact, batch, err);
    const bool is_heavy = metric_pair_work(&exact->metric, &exact->shard->shape,
                                           &batch->queries->shape) >= HEAVY_PAIR_WORK;
    /* A thread takes a whole query of light pairs, so too few queries would leave threads idle. */
    const bool fills = is_heavy || cpu->base.pruning == PRUNING_BOUNDS ||
                       2 * batch->queries->shape.count >= exact->threads;
    *is_done = !rc && fills && cascade->levels > 0 && level_fits(exact, cascade->kinds[0]);
    if (!*is_done)
        return rc;
    struct pruned_block self = {cpu, exact, .batch = batch, .is_heavy = is_heavy};
    self.skips_folds =
        is_heavy && cascade->kinds->components && batch->query_folds && !batch->wants_bounds;
    plan_single_pairs(&self);
    rc = prune_batch(&self, err);
    free(self.ends);
    for (int level = 0; level < MOST_LEVELS; level++)
        level_close(&self.levels[level]);
    return rc;
}
