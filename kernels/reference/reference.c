/* The reference back end: the definition in core/metric.h, written down plainly. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/backend.h"

struct reference {
    struct engine base;
    const struct series_set *shard;
    struct metric metric;
};

/* One series, and one time in it. */
struct moment {
    const void *values;
    int64_t length, time;
};

/* Doubles carry the costs in both precisions; a float fits in one exactly. */
static double cell_f32(double best, struct moment a, struct moment b, int64_t channels)
{
    const float *x = a.values, *y = b.values;
    float sum = channels <= FUSED_CHANNELS ? (float)best : 0;
    for (int64_t c = 0; c < channels; c++) {
        float difference = x[c * a.length + a.time] - y[c * b.length + b.time];
        sum = fmaf(difference, difference, sum);
    }
    return channels <= FUSED_CHANNELS ? sum : (float)best + sum;
}

static double cell_f64(double best, struct moment a, struct moment b, int64_t channels)
{
    const double *x = a.values, *y = b.values;
    double sum = channels <= FUSED_CHANNELS ? best : 0;
    for (int64_t c = 0; c < channels; c++) {
        double difference = x[c * a.length + a.time] - y[c * b.length + b.time];
        sum = fma(difference, difference, sum);
    }
    return channels <= FUSED_CHANNELS ? sum : best + sum;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

/* `row` has room for b.length costs. */
static double path_cost(const struct metric *metric, struct moment a, struct moment b,
                        int64_t channels, double *row)
{
    struct band band = metric_band(metric, a.length, b.length);
    for (int64_t j = 0; j < b.length; j++)
        row[j] = INFINITY;
    for (a.time = 0; a.time < a.length; a.time++) {
        int64_t first = max64(0, a.time + band.low), last = min64(b.length - 1, a.time + band.high);
        double left = INFINITY, diagonal = first > 0 ? row[first - 1] : INFINITY;
        if (a.time == 0)
            diagonal = 0;
        for (b.time = first; b.time <= last; b.time++) {
            double up = row[b.time], best = least(least(up, diagonal), left);
            left = metric->precision == PRECISION_F32 ? cell_f32(best, a, b, channels)
                                                      : cell_f64(best, a, b, channels);
            row[b.time] = left;
            diagonal = up;
        }
    }
    return row[b.length - 1];
}

static struct moment start_of(const struct series_set *set, int64_t index)
{
    return (struct moment){series_values(set, index), shape_length(&set->shape, index), 0};
}

static int by_cost_then_id(const void *left, const void *right)
{
    const struct neighbor *a = left, *b = right;
    return neighbor_precedes(*b, *a) - neighbor_precedes(*a, *b);
}

static int reference_nearest(struct engine *engine, const struct knn_batch *batch,
                             struct error *err)
{
    const struct reference *self = (struct reference *)engine;
    const struct series_set *shard = self->shard;
    int64_t count = shard->shape.count;
    double *row = allocate(shard->shape.max_length, sizeof *row, "a row of costs", err);
    struct neighbor *all = allocate(count, sizeof *all, "candidates", err);
    int rc = row && all ? 0 : ERR_RESOURCE;
    for (int64_t q = 0; q < batch->queries->shape.count && !rc; q++) {
        for (int64_t i = 0; i < count; i++) {
            all[i].id = shard->first_id + i;
            all[i].cost = path_cost(&self->metric, start_of(batch->queries, q), start_of(shard, i),
                                    shard->shape.channels, row);
        }
        qsort(all, (size_t)count, sizeof *all, by_cost_then_id);
        struct neighbor *list = batch->lists + q * batch->k;
        topk_clear(list, batch->k);
        for (int64_t i = 0; i < min64(count, batch->k); i++)
            list[i] = all[i];
    }
    free(all);
    free(row);
    return rc;
}

static int reference_load(struct engine *engine, const struct series_set *shard,
                          const struct metric *metric, struct error *err)
{
    (void)err;
    struct reference *self = (struct reference *)engine;
    self->shard = shard;
    self->metric = *metric;
    return 0;
}

static int reference_open(const struct placement *placement, struct engine **engine,
                          struct error *err)
{
    (void)placement;
    struct reference *self = allocate(1, sizeof *self, "the reference back end", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct engine){.backend = &backend_reference,
                                 .device = "CPU, scalar, 1 thread",
                                 .work_per_second = 5e8,
                                 .filling_pairs = 1};
    *engine = &self->base;
    return 0;
}

static void reference_close(struct engine *engine)
{
    free(engine);
}

const struct backend backend_reference = {"reference", reference_open, reference_load,
                                          reference_nearest, reference_close};
