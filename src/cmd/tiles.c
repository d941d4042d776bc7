#include "cmd/tiles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/dry_run.h"
#include "core/memory.h"

/* A join of two sets that writes degrees has an id and a degree for its share of the first. */
static int64_t degrees_held(const struct experiment *experiment)
{
    const struct options *options = &experiment->job->options;
    return options->join.only_counts && options->output && !experiment_is_one_set(experiment)
               ? ceil_div(experiment->queries->dataset.shape.count, dry_run_ranks(experiment->job))
               : 0;
}

struct demand tiles_demand(const struct experiment *experiment, int64_t series, int64_t values)
{
    enum { DEVICE_ALIGNMENT = 8, DEVICE_BYTES_FOR_A_SERIES = 24, HOST_BYTES_FOR_A_SERIES = 16 };
    const struct shape *train = &experiment->train.dataset.shape,
                       *queries = &experiment->queries->dataset.shape;
    const double size = (double)precision_size(experiment->metric.precision);
    const int64_t padding = train->starts
                                ? DEVICE_ALIGNMENT - 1
                                : round_up(train->max_length, DEVICE_ALIGNMENT) - train->max_length;
    const double extra = (double)(padding * train->channels) * size + DEVICE_BYTES_FOR_A_SERIES;
    const int64_t known = train->count + (experiment_is_one_set(experiment) ? 0 : queries->count);
    /* Labels, folds and lengths are held for every series. A join's points have none. */
    const bool knows_all = !experiment->job->options.reading.holds_points || train->starts;
    const int64_t listed = (knows_all ? known : series) + degrees_held(experiment);
    return (struct demand){values,
                           train->channels * train->max_length,
                           2 * size,
                           size + extra * (double)series / (double)max64(values, 1),
                           HOST_BYTES_FOR_A_SERIES * (double)listed,
                           ""};
}

int tiles_plan(struct experiment *experiment, const struct range *blocks, int count,
               struct error *err)
{
    const struct shape *shape = &experiment->train.dataset.shape;
    int64_t series = 0, values = 0, capacity = 0;
    for (int i = 0; i < count; i++) {
        series += range_size(blocks[i]);
        values += shape_values(shape, blocks[i]);
    }
    const struct demand demand = tiles_demand(experiment, series, values);
    struct budget budget = {0};
    const int rc = budget_plan(experiment->job, experiment->engine, &demand, &budget, err);
    for (int64_t i = 0, column = 0; i < count && !rc && budget.values < values; i++) {
        for (struct range left = blocks[i]; range_size(left) > 0;) {
            struct tile_of_shard *tiles =
                grow(experiment->tiles, &capacity, experiment->tile_count + 1, sizeof *tiles,
                     "tiles", err);
            if (!tiles)
                return ERR_RESOURCE;
            const struct range ids = shape_take(shape, left, budget.values);
            experiment->tiles = tiles;
            tiles[experiment->tile_count++] =
                (struct tile_of_shard){ids, {column, column + range_size(ids)}};
            column += range_size(ids);
            left.begin = ids.end;
        }
    }
    return rc;
}

static int load(struct experiment *experiment, int64_t index, struct error *err)
{
    const struct tile_of_shard *tile = &experiment->tiles[index];
    const struct preparation preparation = experiment_preparation(experiment, false);
    if (experiment->shard.values && experiment->loaded_tile == index)
        return 0;
    series_set_free(&experiment->shard);
    experiment->loaded_tile = index;
    const int rc = input_read(experiment->job, &experiment->train, tile->ids, &preparation,
                              &experiment->shard, err);
    experiment->shard.first_id = experiment->own.begin + tile->columns.begin;
    job_enter(experiment->job, PHASE_LOAD);
    return rc ? rc
              : experiment->engine->backend->load(experiment->engine, &experiment->shard,
                                                  &experiment->metric, err);
}

struct sweep {
    struct experiment *experiment;
    const struct batch *whole;
    int64_t radii, lists;
    batch_comparer *compare;
    struct neighbor *found;
    double *limits;
};

static int compare_with(const struct sweep *self, struct range tile, struct error *err)
{
    const struct batch *whole = self->whole;
    const struct range columns = range_overlap(tile, whole->columns);
    const int64_t k = whole->k, rows = whole->queries->shape.count, width = range_size(columns);
    const int64_t offset = columns.begin - whole->columns.begin;
    struct batch part = *whole;
    part.columns = (struct range){columns.begin - tile.begin, columns.end - tile.begin};
    part.shard_folds = whole->shard_folds ? whole->shard_folds + tile.begin : NULL;
    part.lists = whole->lists ? self->found : NULL;
    part.limits = whole->lists ? self->limits : NULL;
    part.reverse_lists = whole->reverse_lists ? whole->reverse_lists + offset * k : NULL;
    part.reverse_limits = whole->reverse_limits ? whole->reverse_limits + offset : NULL;
    if (whole->costs && !(part.costs = allocate(rows * width, sizeof *part.costs, "costs", err)))
        return ERR_RESOURCE;
    for (int64_t i = 0; i < self->lists; i++)
        self->limits[i] =
            fmin(whole->limits ? whole->limits[i] : INFINITY, whole->lists[(i + 1) * k - 1].cost);
    self->experiment->engine->expected_pairs = (double)rows * (double)width;
    const int rc = self->compare(self->experiment, &part, self->radii, err);
    for (int64_t i = 0; i < self->lists && !rc; i++)
        topk_merge(whole->lists + i * k, k, self->found + i * k, k);
    for (int64_t row = 0; row < rows && whole->costs && !rc; row++)
        memcpy(whole->costs + row * range_size(whole->columns) + offset, part.costs + row * width,
               (size_t)width * sizeof *part.costs);
    free(part.costs);
    return rc;
}

int tiles_compare(struct experiment *experiment, const struct batch *batch, int64_t radii,
                  batch_comparer *compare, struct error *err)
{
    const char *what = "lists of neighbours";
    const int64_t lists = batch->lists ? batch->queries->shape.count * max64(radii, 1) : 0;
    const struct sweep self = {experiment,
                               batch,
                               radii,
                               lists,
                               compare,
                               allocate(lists * batch->k, sizeof *self.found, what, err),
                               allocate(lists, sizeof *self.limits, what, err)};
    int rc = self.found && self.limits ? 0 : ERR_RESOURCE;
    topk_clear(batch->lists, lists * batch->k);
    for (int64_t i = 0, first = experiment->loaded_tile; i < experiment->tile_count && !rc; i++) {
        const int64_t index = (first + i) % experiment->tile_count;
        const struct range columns = experiment->tiles[index].columns;
        if (range_size(range_overlap(columns, batch->columns)) > 0 &&
            !(rc = load(experiment, index, err)))
            rc = compare_with(&self, columns, err);
    }
    free(self.found);
    free(self.limits);
    return rc;
}
