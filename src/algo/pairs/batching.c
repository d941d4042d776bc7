#include "algo/pairs/batching.h"

#include <math.h>

#include "algo/pairs/pair_space.h"

/* Seconds added to a batch for each value of a shard in tiles, so that reading the tiles again
 * costs at most about 10% of the batch. */
static const double SECONDS_FOR_A_TILED_VALUE = 4e-8;

/* Caps a batch so that it ends in time to stop, even with all its shifts and its paths. With
 * checkpoints, that is within the scheduler's warning period. */
static double stoppable_queries(const struct batching *self, int64_t paths)
{
    const double path_work_per_second = 5e8;
    const struct comparison *comparison = self->comparison;
    const double seconds = comparison->context->checkpoint ? 20 : comparison->context->unit_seconds;
    const double shifting =
        comparison->metric.rotate ? self->query_work / self->work_per_second : 0;
    const double tracing = (double)paths * comparison_pair_work(comparison) / path_work_per_second /
                           comparison->context->resources.threads;
    return shifting + tracing > 0 ? seconds / (shifting + tracing) : INFINITY;
}

int batching_plan(struct batching *self, const struct comparison *comparison,
                  const struct source *queries, int64_t most, int64_t paths, struct error *err)
{
    const struct context *context = comparison->context;
    const struct shard *shard = &comparison->shard;
    const bool is_dry = context_is_dry(context); /* then a sample is loaded, and is not rotated */
    const struct shape *train =
        is_dry ? &shard->engine->shard->shape : source_shape(comparison->train);
    const double shifts = is_dry ? 1 : comparison_shifts(comparison);
    const int64_t columns = is_dry ? range_size(shard->ids) : comparison_shard_size(comparison);
    *self = (struct batching){
        comparison, source_shape(queries), shard->engine->work_per_second,
        .pair_work = metric_pair_work(&comparison->metric, train, source_shape(queries)) * shifts};
    self->query_work = self->pair_work * (double)columns;
    const double tiled_values =
        shard->tiles ? (double)shape_values(source_shape(comparison->train), shard->ids) : 0;
    enum { LENGTHENING, FEWEST, MOST };
    double limits[] = {
        /* Every batch loads the shard once for each shift, so each shift gets a unit's time. */
        [LENGTHENING] = shifts * (1 + SECONDS_FOR_A_TILED_VALUE * tiled_values),
        [FEWEST] = (double)ceil_div(shard->engine->filling_pairs, columns),
        [MOST] = context_may_stop(context) ? fmin((double)most, stoppable_queries(self, paths))
                                           : (double)most};
    if (is_dry) /* filling the device with very long pairs would take minutes */
        limits[FEWEST] = fmin(limits[FEWEST], self->work_per_second / self->query_work);
    const int rc = team_min(context->team, 0, limits, COUNT_OF(limits), err);
    self->work_per_second = shard_first_speed(shard);
    self->lengthening = limits[LENGTHENING];
    self->most = max64((int64_t)ceil(limits[MOST]), 1);
    self->fewest = clamp64((int64_t)limits[FEWEST], 1, self->most);
    return rc;
}

int64_t batching_size(const struct batching *self, double work)
{
    const double queries = ceil(work * self->lengthening / self->query_work);
    return max64((int64_t)fmin(queries, (double)self->most), self->fewest);
}

/* Thick slices repeat more pairs. Thin ones fill each column's list more often, and against a limit
 * from few rows, which prunes little. Returns the rows at which the two losses are equal on a GPU.
 * For k = 1, DIAGONAL_SLICES is near that already. */
static int64_t rows_for_long_lists(const struct batching *self, double columns)
{
    /* What one entry of a list costs, with its exact pair, in the work of screened pairs. */
    const double entry_work = 1e7, seconds_worth_pruning = 0.004;
    const struct engine *engine = self->comparison->shard.engine;
    const double seconds = columns * columns * self->pair_work / engine->work_per_second;
    if (self->k <= 1 || engine->device_bytes == 0 || engine->pruning == PRUNING_NONE ||
        (engine->pruning == PRUNING_AUTO && seconds < seconds_worth_pruning))
        return 0;
    return (int64_t)sqrt(columns * (double)(self->k - 1) * entry_work / self->pair_work);
}

int64_t batching_diagonal_size(const struct batching *self, double work)
{
    const double thick_seconds = 5; /* the length of the command line's longest units of work */
    const struct shard *shard = &self->comparison->shard;
    /* A thin slice's rows may all be alike, as windows of one recording are. Bounds then cannot
     * tell which of them is nearest to a column, and every pair is computed. So where the columns
     * can be cut to stop in time, the rows are not. */
    if (self->k > 0 && shard->engine->device_bytes > 0 && shard_slices_columns(shard))
        work = fmax(work, thick_seconds * shard->engine->work_per_second);
    const int64_t columns = max64(range_size(shard->ids), 1);
    /* Where pairs are few, an idle device would cost more than the repeated pairs do. */
    const int64_t filling = min64(shard->engine->filling_pairs / columns, columns / 8);
    const int64_t fewest = max64(filling, rows_for_long_lists(self, (double)columns));
    return clamp64(max64(ceil_div(columns, DIAGONAL_SLICES), fewest), 1, batching_size(self, work));
}

static struct range take_batches(const struct batching *self, struct range left, int64_t size,
                                 int64_t batches)
{
    const size_t value_bytes = precision_size(self->comparison->metric.precision);
    /* Equal batches keep all groups busy, which matters where each has only a few queries. */
    const int64_t rows = batches * even_piece(ceil_div(range_size(left), batches), size);
    const struct range fitting = shape_take(
        self->queries, range_from(left.begin, rows, left.end),
        batches * context_scaled(self->comparison->context, BATCH_BYTES) / (int64_t)value_bytes);
    return range_from(left.begin, max64(range_size(fitting), batches), left.end);
}

struct range batching_take(const struct batching *self, struct range left, int64_t size)
{
    return take_batches(self, left, size, 1);
}

struct range batching_take_round(const struct batching *self, struct range left, int64_t size,
                                 int64_t most)
{
    const int groups = rank_grid_running_groups(self->comparison->context);
    return take_batches(self, left, clamp64(most / groups, 1, size), groups);
}

double batching_work(const struct batching *self, struct range rows)
{
    const int64_t samples =
        shape_start(self->queries, rows.end) - shape_start(self->queries, rows.begin);
    /* Timing is by queries, as sizing is; but a dry run must not judge by a few untypical
     * lengths. */
    return self->query_work * (context_is_dry(self->comparison->context)
                                   ? (double)samples / shape_mean_length(self->queries)
                                   : (double)range_size(rows));
}
