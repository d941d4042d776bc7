#include "algo/pairs/shard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/samples.h"
#include "core/stop.h"
#include "kernels/grid_search.h"
#include "run/pass.h"

struct demand shard_demand(const struct shape *train, const struct metric *metric, int64_t series,
                           int64_t values, int64_t listed)
{
    enum { DEVICE_ALIGNMENT = 8, DEVICE_BYTES_FOR_A_SERIES = 24, HOST_BYTES_FOR_A_SERIES = 16 };
    const double size = (double)precision_size(metric->precision);
    const int64_t padding = train->starts
                                ? DEVICE_ALIGNMENT - 1
                                : round_up(train->max_length, DEVICE_ALIGNMENT) - train->max_length;
    const double extra = (double)(padding * train->channels) * size + DEVICE_BYTES_FOR_A_SERIES;
    const double derived = metric_traits(metric)->takes_derivative ? size : 0;
    return (struct demand){.values = values,
                           .fewest_values = train->channels * train->max_length,
                           /* The set, and as much for its boxes or for a rotated copy. */
                           .host_per_value = 2 * size + derived,
                           .bare_per_value = metric->rotate ? 0 : size + derived,
                           .device_per_value =
                               size + extra * (double)series / (double)max64(values, 1),
                           .host_besides = HOST_BYTES_FOR_A_SERIES * (double)listed,
                           .remedy = ""};
}

int shard_plan(struct shard *self, const struct range *blocks, int count, int64_t listed,
               struct budget *budget, struct error *err)
{
    const struct shape *shape = source_shape(self->source);
    int64_t series = 0, values = 0, capacity = 0;
    for (int i = 0; i < count; i++) {
        series += range_size(blocks[i]);
        values += shape_values(shape, blocks[i]);
    }
    const struct demand demand =
        shard_demand(shape, self->preparation.metric, series, values, listed);
    const int rc = budget_plan(self->context, self->engine, &demand, budget, err);
    if (shard_is_resident(self)) /* it is held whole already */
        return rc;
    for (int64_t i = 0, column = 0; i < count && !rc && budget->values < values; i++) {
        for (struct range left = blocks[i]; range_size(left) > 0;) {
            struct shard_tile *tiles =
                grow(self->tiles, &capacity, self->tile_count + 1, sizeof *tiles, "tiles", err);
            if (!tiles)
                return ERR_RESOURCE;
            const struct range ids = shape_take(shape, left, budget->values);
            self->tiles = tiles;
            tiles[self->tile_count++] =
                (struct shard_tile){ids, {column, column + range_size(ids)}};
            column += range_size(ids);
            left.begin = ids.end;
        }
    }
    return rc;
}

int shard_load(struct shard *self, const struct series_set *set, struct error *err)
{
    context_enter(self->context, PHASE_LOAD);
    self->engine->scratch_bytes = context_scaled(self->context, CPU_SCRATCH_BYTES);
    return self->engine->backend->load(self->engine, set, self->preparation.metric, err);
}

int shard_read(struct shard *self, struct source *source, struct range rows, struct series_set *set,
               struct error *err)
{
    const struct series_set *loaded = &self->loaded;
    const struct range held = {rows.begin - loaded->first_id, rows.end - loaded->first_id};
    if (source != self->source || !shard_is_on_host(self) || held.begin < 0 ||
        held.end > loaded->shape.count)
        return source_read(self->context, source, rows, &self->preparation, set, err);
    return series_set_view(set, loaded, held, err);
}

static int compare_loaded(struct shard *self, const struct batch *batch,
                          const struct parameter_grid *grid, struct error *err)
{
    context_enter(self->context, PHASE_COMPUTE);
    metric_retune(&self->engine->metric, self->preparation.metric);
    if (grid)
        return engine_compare_grid(self->engine, batch, grid, self->context->resources.threads,
                                   &self->pairs, err);
    self->pairs += (uint64_t)(batch->queries->shape.count * range_size(batch->columns));
    return self->engine->backend->compare(self->engine, batch, err);
}

int shard_load_tile(struct shard *self, int64_t index, struct error *err)
{
    const struct shard_tile *tile = &self->tiles[index];
    if (self->loaded.values && self->loaded_tile == index)
        return 0;
    series_set_free(&self->loaded);
    self->loaded_tile = index;
    const int rc =
        source_read(self->context, self->source, tile->ids, &self->preparation, &self->loaded, err);
    self->loaded.first_id = self->ids.begin + tile->columns.begin;
    return rc ? rc : shard_load(self, &self->loaded, err);
}

/* A batch on its way through the tiles, or through slices of the columns. */
struct tiled_batch {
    const struct batch *whole;
    const struct parameter_grid *grid;
    int64_t list_count;
    struct neighbor *lists; /* of one tile or slice */
    double *limits;         /* for each list: the k-th best cost in the earlier ones */
};

/* Compares with some loaded columns, and merges into the whole batch. `first` is the column at
 * which the loaded series start. */
static int compare_columns(struct shard *self, const struct tiled_batch *batch, int64_t first,
                           struct range columns, struct error *err)
{
    const struct batch *whole = batch->whole;
    const int64_t k = whole->k, rows = whole->queries->shape.count, width = range_size(columns);
    const int64_t offset = columns.begin - whole->columns.begin;
    struct batch part = *whole;
    part.columns = (struct range){columns.begin - first, columns.end - first};
    part.shard_folds = whole->shard_folds ? whole->shard_folds + first : NULL;
    part.is_slice = !self->tiles;
    part.lists = whole->lists ? batch->lists : NULL;
    part.limits = whole->lists ? batch->limits : NULL;
    part.reverse_lists = whole->reverse_lists ? whole->reverse_lists + offset * k : NULL;
    part.reverse_limits = whole->reverse_limits ? whole->reverse_limits + offset : NULL;
    if (whole->costs && !(part.costs = allocate(rows * width, sizeof *part.costs, "costs", err)))
        return ERR_RESOURCE;
    for (int64_t i = 0; i < batch->list_count; i++)
        batch->limits[i] =
            fmin(whole->limits ? whole->limits[i] : INFINITY, whole->lists[(i + 1) * k - 1].cost);
    const int rc = compare_loaded(self, &part, batch->grid, err);
    for (int64_t i = 0; i < batch->list_count && !rc; i++)
        topk_merge(whole->lists + i * k, k, batch->lists + i * k, k);
    for (int64_t row = 0; row < rows && whole->costs && !rc; row++)
        memcpy(whole->costs + row * range_size(whole->columns) + offset, part.costs + row * width,
               (size_t)width * sizeof *part.costs);
    free(part.costs);
    return rc;
}

/* It starts with the tile that is still loaded, which saves one reading in each batch. */
static int compare_tiles(struct shard *self, const struct tiled_batch *batch, struct error *err)
{
    int rc = 0;
    for (int64_t i = 0, first = self->loaded_tile; i < self->tile_count && !rc; i++) {
        const int64_t index = (first + i) % self->tile_count;
        const struct range tile = self->tiles[index].columns,
                           columns = range_overlap(tile, batch->whole->columns);
        if (range_size(columns) == 0)
            continue;
        rc = stop_check(err);
        rc = rc ? rc : shard_load_tile(self, index, err);
        self->engine->expected_pairs =
            (double)batch->whole->queries->shape.count * (double)range_size(columns);
        rc = rc ? rc : compare_columns(self, batch, tile.begin, columns, err);
    }
    return rc;
}

double shard_first_speed(const struct shard *self)
{
    /* pass_first_speed allows for a card that is far slower than guessed, as many are in double
     * precision. Cards differ less in single precision. So a library call, which is often short
     * enough for the overhead of each unit of work to matter, starts with a longer unit. */
    const bool is_single = self->preparation.metric->precision == PRECISION_F32;
    const double lengthening = is_single && self->context->stops_unsaved ? 4 : 1;
    const double guess = self->engine->work_per_second;
    return fmin(guess, lengthening * pass_first_speed(self->context, guess));
}

bool shard_slices_columns(const struct shard *self)
{
    /* A rotation does work for the whole shard in each comparison. */
    return self->context->stops_unsaved && !self->tiles && !self->preparation.metric->rotate;
}

static double speed_of(const struct shard *self)
{
    return self->work_per_second > 0 ? self->work_per_second : shard_first_speed(self);
}

static double column_work(const struct shard *self, const struct batch *batch)
{
    const struct shape *queries = &batch->queries->shape;
    return (double)queries->count *
           metric_pair_work(self->preparation.metric, source_shape(self->source), queries);
}

/* The columns that take about a unit's time, but at least enough to fill the device. */
static int64_t slice_width(const struct shard *self, const struct batch *batch)
{
    const double columns = speed_of(self) * self->context->unit_seconds / column_work(self, batch);
    return max64((int64_t)fmin(columns, (double)source_shape(self->source)->count),
                 ceil_div(self->engine->filling_pairs, batch->queries->shape.count));
}

/* A comparison that was short may have left the device idle, so it can only raise the speed. */
static void learn_speed(struct shard *self, const struct batch *batch, struct range columns,
                        double started)
{
    const double seconds = clock_seconds() - started, unit = self->context->unit_seconds;
    const double speed =
        column_work(self, batch) * (double)range_size(columns) / fmax(seconds, unit / 16);
    self->work_per_second = seconds > unit ? speed : fmax(speed, speed_of(self));
}

static int compare_slices(struct shard *self, const struct tiled_batch *batch, struct error *err)
{
    const struct batch *whole = batch->whole;
    int rc = 0;
    for (struct range slice = {0, whole->columns.begin}; slice.end < whole->columns.end && !rc;) {
        slice = range_from(slice.end, slice_width(self, whole), whole->columns.end);
        rc = stop_check(err);
        const double started = clock_seconds();
        rc = rc ? rc : compare_columns(self, batch, 0, slice, err);
        learn_speed(self, whole, slice, started);
    }
    return rc;
}

static int compare_in_parts(struct shard *self, const struct batch *whole,
                            const struct parameter_grid *grid, struct error *err)
{
    const char *what = "lists of neighbours";
    const int64_t count =
        whole->lists ? whole->queries->shape.count * parameter_grid_size(grid) : 0;
    const struct tiled_batch batch = {whole, grid, count,
                                      allocate(count * whole->k, sizeof *batch.lists, what, err),
                                      allocate(count, sizeof *batch.limits, what, err)};
    int rc = batch.lists && batch.limits ? 0 : ERR_RESOURCE;
    topk_clear(whole->lists, count * whole->k);
    rc = rc ? rc : (self->tiles ? compare_tiles : compare_slices)(self, &batch, err);
    free(batch.lists);
    free(batch.limits);
    return rc;
}

int shard_compare(struct shard *self, const struct batch *batch, const struct parameter_grid *grid,
                  struct error *err)
{
    enum { MOST_UNITS = 2 };
    if (batch->queries->shape.count == 0) /* a round may have fewer queries than there are groups */
        return 0;
    if (self->tiles)
        return compare_in_parts(self, batch, grid, err);
    if (!shard_slices_columns(self) || grid) /* a grid too works on the whole shard each time */
        return compare_loaded(self, batch, grid, err);
    /* Even one query can take too long to stop in time, and so can all of a clustering's centres.
     */
    if (range_size(batch->columns) > MOST_UNITS * slice_width(self, batch))
        return compare_in_parts(self, batch, NULL, err);
    const double started = clock_seconds();
    const int rc = compare_loaded(self, batch, NULL, err);
    learn_speed(self, batch, batch->columns, started);
    return rc;
}

static void release_resident(struct resident *base)
{
    struct resident_shard *self = (struct resident_shard *)base;
    series_set_free(&self->loaded);
    series_set_free(&self->sample);
}

int shard_resume(struct shard *self, double work, struct device_opening *opening, struct error *err)
{
    struct resident **slot = self->source->resident;
    const struct resident_shard *kept = (const struct resident_shard *)*slot;
    /* Longer queries may need another precision, or make a large sample unsafe. */
    const enum precision precision = self->preparation.metric->precision;
    const bool suits =
        kept && kept->base.release == release_resident && kept->loaded.precision == precision &&
        kept->base.magnitude <= samples_largest_safe(precision, self->preparation.terms);
    const int rc =
        resident_resume(self->context, self->source, suits, work, opening, &self->engine, err);
    if (rc)
        return rc;
    self->resident = *slot ? (struct resident_shard *)*slot
                           : allocate(1, sizeof *self->resident, "a training set", err);
    if (!self->resident)
        return ERR_RESOURCE;
    self->resident->base.release = release_resident;
    self->loaded = self->resident->loaded;
    self->sample = self->resident->sample;
    self->is_fed = self->resident->is_fed;
    return 0;
}

const struct series_set *shard_lasting(struct shard *self, const struct series_set *set)
{
    if (!self->resident)
        return set;
    struct series_set *copy =
        set == &self->loaded ? &self->resident->loaded : &self->resident->sample;
    *copy = *set;
    return copy;
}

void shard_close(struct shard *self)
{
    if (shard_is_resident(self))
        return;
    device_close(self->engine);
    series_set_free(&self->loaded);
    series_set_free(&self->sample);
    free(self->tiles);
    free(self->resident);
}
