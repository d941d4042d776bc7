/* Every pair of a block gets the cheapest lower bound. Then a thread takes one query through the
 * tighter levels. At each level it first computes exactly the pairs with the lowest bounds, which
 * lowers the query's limit. In the query's row of values, a set sign bit marks an exact cost. */
#include "kernels/cpu/pruned_block.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"

/* The most vectors of pairs that one query computes at a time. */
enum { MOST_GROUPS = 16 };

/* For compute_up_to: it comes after every pair. */
static const struct neighbor ALL_PAIRS = {INFINITY, NO_NEIGHBOR, 0};

/* The state of one query in a block. A place is a column's index within the block. */
struct row {
    const struct pruned_block *block;
    int64_t query;
    double *values, limit;
    struct neighbor *best; /* a heap of k */
    int64_t waiting[MOST_GROUPS * MAX_LANES], waiting_count;
    uint64_t abandoned, exact;
};

static double limit_at(const struct row *row, int64_t place)
{
    const double other = row->block->column_limits[place];
    return other > row->limit ? other : row->limit;
}

/* Whether the pair has only a bound so far, and that is within its limit. */
static bool matters(const struct row *row, int64_t place)
{
    return row->values[place] <= limit_at(row, place) && !signbit(row->values[place]);
}

static void take_exact(struct row *row, int64_t place, double cost)
{
    row->values[place] = cost < INFINITY ? -cost : NAN;
    *(cost < INFINITY ? &row->exact : &row->abandoned) += 1;
    topk_offer(row->best, row->block->batch->k, (struct neighbor){cost, 0, 0});
    row->limit = fmin(row->limit, row->best->cost);
}

/* One pair's exact cost, from the wavefront kernel in the calling thread's scratch. */
static double compute_single(const struct pruned_block *block, int64_t query, int64_t place)
{
    const struct workspace *exact = block->exact;
    char *scratch = workspace_task(exact, (struct range){query, query + 1}).scratch;
    double cost = 0;
    block->cpu->instructions.wavefront[exact->metric.precision]->run(
        &(struct wavefront_task){.plan = &block->single_plan,
                                 .metric = &exact->metric,
                                 .shard = exact->shard,
                                 .queries = exact->queries,
                                 .query = query,
                                 .member = order_at(&exact->columns, block->series.begin + place),
                                 .strips = {0, block->single_plan.strips},
                                 .scratch = scratch,
                                 .edge = scratch + block->single_plan.scratch_bytes,
                                 .cost = &cost,
                                 .stop = exact->stop});
    return cost;
}

/* Computes the waiting pairs from `first` on, one in each lane. `costs` gets their bounds at
 * `level`, or their exact costs if `level` is NULL. */
static void compute_group(const struct row *row, const struct level *level, int64_t first,
                          double *costs)
{
    const struct pruned_block *block = row->block;
    const struct workspace *space = level ? &level->space : block->exact;
    struct lanes_task task = workspace_task(space, (struct range){row->query, row->query + 1});
    task.costs = costs;
    task.abandons = workspace_abandons(space) && !block->batch->wants_bounds;
    for (int64_t lane = 0; lane < space->kernel->lanes; lane++) {
        const int64_t place = row->waiting[min64(first + lane, row->waiting_count - 1)];
        const double limit = limit_at(row, place);
        task.members[lane] = level ? place : order_at(&space->columns, block->series.begin + place);
        task.limit = fmax(task.limit, level ? level_limit(level, row->query, place, limit) : limit);
    }
    space->kernel->run(&task);
    for (int64_t lane = 0; level && lane < space->kernel->lanes; lane++)
        costs[lane] = level_bound(level, row->query, task.members[lane], costs[lane],
                                  task.abandons ? task.limit : INFINITY);
}

/* How many vectors the waiting pairs fill. Any pairs after those are computed one by one, which
 * leaves no lanes idle, and spreads a few pairs over more threads. */
static int64_t count_groups(const struct row *row, const struct level *level)
{
    const struct pruned_block *block = row->block;
    const int64_t lanes = block->exact->kernel->lanes, count = row->waiting_count;
    const int64_t most_single = level ? 0 : block->most_single;
    if (count <= most_single * block->groups)
        return 0;
    return count / lanes + (count % lanes > most_single);
}

/* The first `groups` tasks each compute a vector of waiting pairs, and the others one pair. */
static void compute_task(const struct row *row, const struct level *level, int64_t groups,
                         int64_t task, double *costs)
{
    const int64_t lanes = row->block->exact->kernel->lanes;
    const int64_t first = task < groups ? task * lanes : groups * lanes + task - groups;
    if (stop_flag_poll(&row->block->cpu->stop))
        return;
    if (task < groups)
        compute_group(row, level, first, costs + first);
    else
        costs[first] = compute_single(row->block, row->query, row->waiting[first]);
}

/* Computes all waiting pairs, and takes their results. */
static void compute_waiting(struct row *row, const struct level *level)
{
    const int64_t groups = count_groups(row, level);
    const int64_t tasks =
        groups + max64(row->waiting_count - groups * row->block->exact->kernel->lanes, 0);
    double costs[MOST_GROUPS * MAX_LANES] = {0};
    if (tasks > 1 && row->block->is_heavy) { /* threads that have no query left take these */
#pragma omp taskloop grainsize(1) shared(costs)
        for (int64_t task = 0; task < tasks; task++)
            compute_task(row, level, groups, task, costs);
    } else {
        for (int64_t task = 0; task < tasks; task++)
            compute_task(row, level, groups, task, costs);
    }
    for (int64_t i = 0; i < row->waiting_count; i++) {
        double *value = &row->values[row->waiting[i]];
        if (level)
            *value = costs[i] > *value ? costs[i] : *value;
        else
            take_exact(row, row->waiting[i], costs[i]);
    }
    row->waiting_count = 0;
}

/* Computes every pair that still matters, up to `last` in the order of (bound, place). */
static void compute_up_to(struct row *row, const struct level *level, struct neighbor last)
{
    for (int64_t place = 0; place < range_size(row->block->series); place++) {
        if (!matters(row, place) ||
            neighbor_precedes(last, (struct neighbor){row->values[place], place, 0}))
            continue;
        row->waiting[row->waiting_count++] = place;
        if (row->waiting_count == row->block->groups * row->block->exact->kernel->lanes)
            compute_waiting(row, level);
    }
    compute_waiting(row, level);
}

/* Computes exactly the `count` pairs with the lowest bounds, to get a good limit early. `heap` is
 * scratch for `count` entries. */
static void guess(struct row *row, int64_t count, struct neighbor *heap)
{
    topk_clear(heap, count);
    for (int64_t place = 0; place < range_size(row->block->series); place++)
        if (matters(row, place))
            topk_offer(heap, count, (struct neighbor){row->values[place], place, 0});
    compute_up_to(row, NULL, *heap);
}

/* Tightens the coarsest bounds, as LB_Kim does. The box bound adds up `segment` disjoint sets of a
 * path's cells (docs/pruning.md). The first and last cells are on every path, so their exact costs
 * may replace the two sets that hold them. */
static void add_ends(const struct pruned_block *block, int64_t query, double *values)
{
    const struct series_set *queries = block->exact->queries;
    const int64_t length = shape_length(&queries->shape, query), width = range_size(block->series);
    const double segment = (double)block->cpu->cascade.kinds->segment;
    const double shrink = block->levels->space.metric.box_weight / segment;
    double costs[BLOCK_SERIES];
    for (int64_t place = 0; place < width; place++)
        costs[place] = values[place] * (segment - 2) / segment - 4 * FLT_MIN;
    for (int64_t i = 0; i < 2 * queries->shape.channels; i++) {
        const double sample = series_sample(queries, series_values(queries, query),
                                            i / 2 * length + i % 2 * (length - 1));
        for (int64_t place = 0; place < width; place++)
            costs[place] += shrink * (sample - block->ends[i * width + place]) *
                            (sample - block->ends[i * width + place]);
    }
    for (int64_t place = 0; place < width; place++)
        values[place] = costs[place] > values[place] ? costs[place] : values[place];
}

static struct row row_at(const struct pruned_block *block, int64_t index)
{
    const struct batch *batch = block->batch;
    const int64_t query = block->rows.begin + index;
    return (struct row){block, query, block->exact->costs + index * block->exact->cost_stride,
                        .limit = batch->wants_bounds
                                     ? INFINITY
                                     : fmin(batch->lists[query * batch->k].cost,
                                            batch->limits ? batch->limits[query] : INFINITY)};
}

/* Gives a row its bounds from the first level, and NaN for the pairs within a fold. */
static int bound_row(void *context, int64_t index, struct error *err)
{
    (void)err;
    const struct pruned_block *block = context;
    const struct batch *batch = block->batch;
    const int64_t width = range_size(block->series);
    if (index >= range_size(block->rows))
        return 0;
    struct row row = row_at(block, index);
    for (int64_t place = 0; place < width && block->levels->kind.components; place++)
        row.values[place] = block->skips_folds ? 0
                                               : level_bound(block->levels, row.query, place,
                                                             row.values[place], INFINITY);
    if (block->ends)
        add_ends(block, row.query, row.values);
    for (int64_t place = 0; place < width && batch->query_folds && !batch->wants_bounds; place++)
        if (batch_excludes(batch, row.query,
                           order_at(&block->exact->columns, block->series.begin + place)))
            row.values[place] = NAN;
    if (block->skips_folds)
        compute_up_to(&row, block->levels, ALL_PAIRS);
    return 0;
}

/* A guess is wasted if a tighter level would have ruled it out. That risk is worth taking only for
 * a column that has no limit yet. */
static bool wants_guess(const struct pruned_block *block, int64_t place)
{
    return block->cpu->cascade.levels == 1 || block->column_limits[place] == INFINITY;
}

/* As `guess` does for a row, computes exactly a column's k pairs with the lowest bounds, and lowers
 * its limit to the worst of them. Otherwise the limit would fall only between blocks. */
static int guess_column(void *context, int64_t place, struct error *err)
{
    (void)err;
    struct pruned_block *block = context;
    const int64_t k = block->batch->k, stride = block->exact->cost_stride;
    double *values = block->exact->costs + place, worst = 0;
    struct neighbor lowest[BLOCK_QUERIES];
    if (!wants_guess(block, place))
        return 0;
    topk_clear(lowest, k);
    for (int64_t index = 0; index < range_size(block->rows); index++)
        if (values[index * stride] < block->column_limits[place])
            topk_offer(lowest, k, (struct neighbor){values[index * stride], index, 0});
    if (lowest->id == NO_NEIGHBOR)
        return 0;
    for (int64_t i = 0; i < k; i++) {
        const double cost = compute_single(block, block->rows.begin + lowest[i].id, place);
        values[lowest[i].id * stride] = -cost;
        worst = fmax(worst, cost);
    }
    block->column_limits[place] = fmin(block->column_limits[place], worst);
    return 0;
}

static int prune_row(void *context, int64_t index, struct error *err)
{
    const struct pruned_block *block = context;
    const struct batch *batch = block->batch;
    if (index >= range_size(block->rows))
        return 0;
    const int64_t k = batch->k, width = range_size(block->series);
    const int64_t guesses =
        k <= block->most_single ? k : round_up(min64(k, width), block->exact->kernel->lanes);
    struct row row = row_at(block, index);
    if (!block->guesses_columns)
        (void)bound_row(context, index, err); /* it cannot fail */
    if (batch->wants_bounds) {
        for (int level = 1; level < block->cpu->cascade.levels; level++)
            compute_up_to(&row, &block->levels[level], ALL_PAIRS);
        return 0;
    }
    row.best = allocate(k + guesses, sizeof *row.best, "lists of neighbours", err);
    if (!row.best)
        return ERR_RESOURCE;
    memcpy(row.best, batch->lists + row.query * k, (size_t)k * sizeof *row.best);
    for (int64_t place = 0; place < width && block->guesses_columns; place++)
        if (signbit(row.values[place]))
            take_exact(&row, place, -row.values[place]);
    for (int level = 1; level <= block->cpu->cascade.levels; level++) {
        guess(&row, guesses, row.best + k);
        compute_up_to(&row, level < block->cpu->cascade.levels ? &block->levels[level] : NULL,
                      ALL_PAIRS);
    }
    for (int64_t place = 0; place < width; place++)
        row.values[place] = signbit(row.values[place]) ? -row.values[place] : NAN;
    const uint64_t settled[STAGES] = {[STAGE_BOUNDS] = (uint64_t)width - row.abandoned - row.exact,
                                      [STAGE_ABANDONED] = row.abandoned,
                                      [STAGE_EXACT] = row.exact};
    for (int stage = 0; stage < STAGES; stage++)
#pragma omp atomic
        block->cpu->base.settled[stage] += settled[stage];
    free(row.best);
    return 0;
}

int pruned_block_compare(struct pruned_block *self, struct error *err)
{
    const struct batch *batch = self->batch;
    int threads = self->exact->threads;
    bool wants_guesses = false;
    for (int level = 0; level < self->cpu->cascade.levels; level++)
        threads = (int)min64(threads, self->levels[level].space.threads);
    for (int64_t place = 0; place < range_size(self->series); place++) {
        const int64_t column =
            order_at(&self->exact->columns, self->series.begin + place) - batch->columns.begin;
        self->column_limits[place] =
            !batch->reverse_lists
                ? 0
                : fmin(batch->reverse_lists[column * batch->k].cost,
                       batch->reverse_limits ? batch->reverse_limits[column] : INFINITY);
        wants_guesses |= wants_guess(self, place);
    }
    self->groups =
        self->is_heavy ? min64(ceil_div(2 * threads - 1, range_size(self->rows)), MOST_GROUPS) : 1;
    if (!self->skips_folds)
        block_compute(&self->levels->space, self->rows,
                      (struct range){0, range_size(self->series)});
    /* A single step would start no threads to share its groups, so it gets an empty second. */
    const int64_t steps = max64(range_size(self->rows), min64(self->groups, 2));
    self->guesses_columns = pruned_block_may_guess_columns(self) && wants_guesses &&
                            2 * batch->k <= range_size(self->rows);
    int rc = self->guesses_columns ? in_parallel(threads, steps, bound_row, self, err) : 0;
    if (!rc && self->guesses_columns)
        rc = in_parallel(threads, range_size(self->series), guess_column, self, err);
    rc = rc ? rc : in_parallel(threads, steps, prune_row, self, err);
    if (!rc)
        block_deliver(self->exact, batch, self->rows, self->series);
    return rc;
}
