#include "run/source.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "core/samples.h"
#include "io/memory.h"
#include "mpi/variable_size.h"
#include "run/reading_space.h"

int source_from_array(struct source *source, const char *name, const struct series_set *array,
                      struct error *err)
{
    *source = (struct source){0};
    return dataset_from_array(&source->dataset, name, array, err);
}

void source_close(struct source *source)
{
    dataset_close(&source->dataset);
}

struct reading {
    struct source *source;
    const struct preparation *preparation;
    struct series_set *set;
};

static uint64_t checksum_of(const struct shape *shape, struct range rows, const double *values)
{
    uint64_t checksum = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t count = shape_length(shape, i) * shape->channels;
        checksum += samples_checksum(values, count, i);
        values += count;
    }
    return checksum;
}

/* Several threads call this at once. */
static int prepare_piece(void *state, struct range rows, double *values, struct error *err)
{
    const struct reading *reading = state;
    struct source *source = reading->source;
    struct series_set *set = reading->set;
    const struct metric *metric = reading->preparation->metric;
    const struct shape *shape = &source->dataset.shape;
    const double limit = samples_largest_safe(metric->precision, reading->preparation->terms);
    const double smallest = samples_smallest_safe(metric->precision);
    const bool surveys = reading->preparation->surveys;
    const uint64_t checksum =
        surveys && !source->skips_checksum ? checksum_of(shape, rows, values) : 0;
    if (metric->znorm)
        samples_znorm_series(values, shape, rows);
    uint64_t tiny = 0;
    double magnitude = 0;
    int64_t too_large = rows.end;
    const double *series = values;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t count = shape_length(shape, i) * shape->channels;
        const double largest = samples_magnitude(series, count);
        magnitude = largest > magnitude ? largest : magnitude;
        tiny += surveys && largest > 0 && largest < smallest;
        if (largest > limit)
            too_large = min64(too_large, i);
        series += count;
    }
    if (set)
        samples_store(values, shape_values(shape, (struct range){rows.begin, too_large}),
                      NO_SCALING, set->precision, series_values(set, rows.begin - set->first_id));
#pragma omp critical(source_survey)
    {
        source->checksum += checksum;
        source->tiny_series += tiny;
        source->magnitude = fmax(source->magnitude, magnitude);
    }
    if (too_large == rows.end)
        return 0;
    return fail(err, ERR_INPUT,
                "%s: series %" PRId64
                " has values beyond %.2g, whose summed squares could overflow "
                "%s; use %s",
                source->dataset.name, too_large, limit, precision_names[metric->precision],
                metric->precision == PRECISION_F32 ? "--precision f64 or --znorm" : "--znorm");
}

int source_read_into(struct context *context, struct source *source, struct range rows,
                     const struct preparation *preparation, struct series_set *set,
                     struct error *err)
{
    context_enter(context, PHASE_READ);
    struct reading reading = {source, preparation, set};
    const int threads = reading_space_threads(context, &source->dataset, false);
    /* Only the calling thread hears a request to stop, and not while it waits for the others. So a
     * run that may stop at any time reads about a quarter of a second's worth at a time. */
    const int64_t most = context->stops_unsaved ? (int64_t)threads << 25 : MAX_VALUES;
    int rc = 0;
    while (range_size(rows) > 0 && !rc) {
        const struct range part = shape_take(source_shape(source), rows, most);
        rc = dataset_visit_in_parallel(&source->dataset, part, threads, prepare_piece, &reading,
                                       err);
        rows.begin = part.end;
    }
    return rc;
}

int source_read(struct context *context, struct source *source, struct range rows,
                const struct preparation *preparation, struct series_set *set, struct error *err)
{
    context_enter(context, PHASE_READ);
    const int rc = set ? series_set_create(set, &source->dataset.shape, rows,
                                           preparation->metric->precision, err)
                       : 0;
    return rc ? rc : source_read_into(context, source, rows, preparation, set, err);
}

static bool is_prepared_already(const struct dataset *dataset, const struct metric *metric)
{
    const struct sample_block *block = &dataset->reader->block;
    return block->values && !block->fetch && !block->is_time_major &&
           block->type == (metric->precision == PRECISION_F32 ? SAMPLE_F32 : SAMPLE_F64) &&
           (uintptr_t)block->values % precision_size(metric->precision) == 0 && !metric->znorm &&
           !dataset->interpolates;
}

int source_read_or_view(struct context *context, struct source *source, struct range rows,
                        const struct preparation *preparation, struct series_set *set,
                        struct error *err)
{
    const struct dataset *dataset = &source->dataset;
    if (!is_prepared_already(dataset, preparation->metric))
        return source_read(context, source, rows, preparation, set, err);
    const struct series_set whole = {dataset->shape, 0, preparation->metric->precision,
                                     .values = (void *)dataset->reader->block.values};
    const int rc = source_read(context, source, rows, preparation, NULL, err);
    return rc ? rc : series_set_view(set, &whole, rows, err);
}

bool source_is_worth_sharing(const struct context *context, const struct source *source,
                             struct range rows, enum precision precision)
{
    const int64_t values = shape_values(source_shape(source), rows);
    return context_group(context)->size > 1 && range_size(rows) > 1 &&
           values * (int64_t)precision_size(precision) >= BULK_BYTES;
}

static struct range own_part(const struct context *context, const struct source *source,
                             struct range rows)
{
    const struct team *group = context_group(context);
    return shape_share_of(source_shape(source), rows, group->rank, group->size);
}

int source_read_part(struct context *context, struct source *source, struct range rows,
                     const struct preparation *preparation, struct series_set *set,
                     struct error *err)
{
    context_enter(context, PHASE_READ);
    const int rc =
        series_set_create(set, source_shape(source), rows, preparation->metric->precision, err);
    return rc ? rc
              : source_read_into(context, source, own_part(context, source, rows), preparation, set,
                                 err);
}

struct exchange {
    const struct source *source;
    const struct series_set *set;
    int ranks;
};

static int64_t bytes_in_part(const void *state, int rank)
{
    const struct exchange *self = state;
    const struct series_set *set = self->set;
    const struct shape *shape = source_shape(self->source);
    const struct range rows = {set->first_id, set->first_id + set->shape.count};
    return shape_values(shape, shape_share_of(shape, rows, rank, self->ranks)) *
           (int64_t)precision_size(set->precision);
}

int source_exchange_parts(struct context *context, const struct source *source,
                          const struct series_set *set, struct error *err)
{
    struct team *group = context_group(context);
    const struct exchange exchange = {source, set, group->size};
    context_enter(context, PHASE_REDUCE);
    return team_allgatherv(group, 0, set->values, (struct parts){bytes_in_part, &exchange}, err);
}

int source_visit(struct source *source, struct range rows, piece_visitor *visit, void *state,
                 struct error *err)
{
    return dataset_visit(&source->dataset, rows, visit, state, err);
}

int source_visit_samples(const struct context *context, struct source *source, struct range samples,
                         part_visitor *visit, void *state, struct error *err)
{
    return dataset_visit_samples_in_parallel(&source->dataset, samples,
                                             reading_space_threads(context, &source->dataset, true),
                                             visit, state, err);
}

int source_combine_surveys(const struct context *context, int rc, struct source *sharded,
                           struct source *spread, struct error *err)
{
    struct source *const sources[] = {sharded, spread};
    const int count = spread ? 2 : 1;
    struct totals totals = {0};
    /* Every query group has surveyed all shards, so only the first is counted. */
    for (int i = context->partition.group > 0; i < count; i++) {
        totals.sums[i] = sources[i]->checksum;
        totals.sums[count + i] = sources[i]->tiny_series;
        totals.largest[i] = sources[i]->magnitude;
    }
    rc = team_total(context->team, rc, &totals, err);
    for (int i = 0; i < count && !rc; i++) {
        sources[i]->checksum = totals.sums[i];
        sources[i]->tiny_series = totals.sums[count + i];
        sources[i]->magnitude = totals.largest[i];
    }
    return rc;
}
