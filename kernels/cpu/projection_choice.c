/* Recordings with many channels often have few pairs, each of which takes long. So this sample is
 * decimated: it keeps every few samples of a series, which divides costs, bounds and limits alike.
 */
#include "kernels/cpu/projection_choice.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/quantile.h"
#include "kernels/cpu/cascade_sample.h"
#include "kernels/cpu/level.h"

/* With the norm of the rest, these make multiples of 4 channels. */
static const int64_t COMPONENTS[MOST_CANDIDATES] = {3, 7, 11, 15, 23, 31, 47, MOST_COMPONENTS};

enum { SHORTEST_DECIMATED = 32, WANTED_PAIRS = 1024, WANTED_VALUES = 1 << 22 };

/* Shares of the job's time, as it would be without projections: for finding the basis; and for the
 * sample's exact costs, beside which the rest of its work takes about three times as long. */
static const double BASIS_SHARE = 0.03, SAMPLED_SHARE = 0.004;

/* Some queries and columns, decimated. */
struct decimated {
    struct series_set queries, columns;
    struct workspace space; /* shares the exact workspace's array of costs */
};

/* Copies every `step`-th sample, from `phase` on, of the first `count` series of an order. */
static int decimate(const struct series_set *set, const struct order *order, int64_t count,
                    int64_t step, int64_t phase, struct series_set *few, struct error *err)
{
    const int rc = series_set_create_reduced(few, set, order, (struct range){0, count},
                                             set->shape.channels, step, err);
    for (int64_t i = 0; i < count && !rc; i++) {
        const int64_t length = shape_length(&set->shape, order_at(order, i));
        const int64_t kept = shape_length(&few->shape, i);
        const void *from = series_values(set, order_at(order, i));
        void *to = series_values(few, i);
        for (int64_t c = 0; c < set->shape.channels; c++)
            for (int64_t t = 0; t < kept; t++)
                sample_store(set->precision, to, c * kept + t,
                             series_sample(set, from, c * length + t * step + phase));
    }
    return rc;
}

static void decimated_close(struct decimated *self)
{
    series_set_free(&self->queries);
    series_set_free(&self->columns);
    free(self->space.memory);
    *self = (struct decimated){0};
}

/* Computes the sample's exact costs. `members` are its columns' indices in the shard. Close `self`
 * even on failure. */
static int decimated_open(struct decimated *self, const struct workspace *exact,
                          const struct sample *sample, const struct order *members, int64_t step,
                          int64_t phase, struct error *err)
{
    self->space = (struct workspace){exact->kernel,         exact->metric,
                                     &self->columns,        &self->queries,
                                     .costs = exact->costs, .cost_stride = exact->cost_stride,
                                     .stop = exact->stop,   .scratch_limit = exact->scratch_limit};
    if (exact->metric.radius != NO_BAND)
        self->space.metric.radius = ceil_div(min64(exact->metric.radius, MAX_LENGTH), step);
    int rc = decimate(exact->queries, &(struct order){0}, range_size(sample->rows), step, phase,
                      &self->queries, err);
    rc = rc ? rc
            : decimate(exact->shard, members, range_size(sample->series), step, phase,
                       &self->columns, err);
    rc = rc ? rc : workspace_prepare(&self->space, exact->threads, err);
    if (!rc)
        block_compute(&self->space, sample->rows, sample->series);
    return rc;
}

/* The correlation of two lists of costs, or 0 if it is negative or undefined. */
static double agreement(const double *a, const double *b, int64_t count)
{
    double mean_a = 0, mean_b = 0, ab = 0, aa = 0, bb = 0;
    for (int64_t i = 0; i < count; i++) {
        mean_a += a[i] / (double)count;
        mean_b += b[i] / (double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        const double x = a[i] / (mean_a + DBL_MIN) - 1, y = b[i] / (mean_b + DBL_MIN) - 1;
        ab += x * y;
        aa += x * x;
        bb += y * y;
    }
    return ab > 0 ? fmin(ab / sqrt(aa * bb), 1) : 0;
}

/* Decimated costs scatter more than the real ones, so noise would seem to have near neighbours.
 * The limit therefore moves toward the median cost, as far as the `costs` disagree with the
 * `others` from another phase of the decimation. */
static double guess_limit(const struct sample *sample, const struct batch *batch, int64_t query,
                          const double *costs, const double *others)
{
    double own[SAMPLED_COLUMNS], other[SAMPLED_COLUMNS];
    const int64_t count = sample_admit(sample, batch, query, costs, own);
    if (count == 0)
        return INFINITY;
    (void)sample_admit(sample, batch, query, others, other);
    const double trust = agreement(own, other, count);
    return trust * sample_guess_limit(sample, batch, own, count) +
           (1 - trust) * nth_least(own, count, count / 2);
}

static void copy_costs(const struct workspace *space, const struct sample *sample, double *copy)
{
    for (int64_t q = 0; q < range_size(sample->rows); q++)
        for (int64_t i = 0; i < range_size(sample->series); i++)
            *copy++ = space->costs[q * space->cost_stride + i];
}

static int measure(const struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                   int64_t step, struct sample *sample, struct error *err)
{
    const int64_t wide = range_size(sample->series);
    const struct order members = {.indices = sample->members};
    double *others = sample->exact.shares; /* until the limits are known */
    struct decimated few = {0};
    int rc = decimated_open(&few, exact, sample, &members, step, step / 2, err);
    if (!rc)
        copy_costs(exact, sample, others);
    if (!rc && step > 1) {
        decimated_close(&few);
        rc = decimated_open(&few, exact, sample, &members, step, 0, err);
    }
    for (int64_t q = 0; q < range_size(sample->rows) && !rc; q++)
        sample->limits[q] = fmin(
            guess_limit(sample, batch, q, exact->costs + q * exact->cost_stride, others + q * wide),
            batch->limits ? batch->limits[q] / (double)step : INFINITY);
    if (!rc)
        sample_take_exact(sample, &few.space);
    for (int i = 0; i < MOST_CANDIDATES && COMPONENTS[i] <= cpu->basis->components && !rc; i++)
        rc = sample_add_candidate(sample, cpu, &few.space,
                                  (struct level_kind){.components = COMPONENTS[i]}, err);
    decimated_close(&few);
    return rc;
}

/* Replaces the work on decimated series by that on the real ones. */
static void set_real_work(const struct workspace *exact, const struct batch *batch,
                          struct sample *sample)
{
    struct shape shard = exact->shard->shape, queries = exact->queries->shape;
    sampled_set_work(&sample->exact, exact, &shard, &queries);
    sample->exact.abandons = false; /* the pairs that a projection leaves are near their limits */
    for (int i = 0; i < sample->count; i++) {
        /* A word takes the work of one exact channel, and the recurrence that of two more. */
        shard.channels = queries.channels =
            projection_words(sample->candidates[i].kind.components) + 2;
        sampled_set_work(&sample->candidates[i], exact, &shard, &queries);
    }
    /* At each level a query computes a vector of pairs exactly, half of which it would not need. */
    sample->level_work =
        sample->exact.work * exact->kernel->lanes / 2 / (double)range_size(batch->columns);
    sample->doubt = 1 / (double)(range_size(sample->rows) + 1);
}

int projection_find_basis(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                          int64_t components, struct error *err)
{
    if (!cpu->basis && !(cpu->basis = allocate(1, sizeof *cpu->basis, "a projection", err)))
        return ERR_RESOURCE;
    return basis_find(exact->shard, batch->columns, components, exact->threads, cpu->basis, err);
}

int projection_choose(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                      double pairs, double least, struct error *err)
{
    const struct shape *shard = &exact->shard->shape, *queries = &exact->queries->shape;
    int64_t components = 0;
    for (int i = 0; i < MOST_CANDIDATES; i++)
        if (level_fits(exact, (struct level_kind){.components = COMPONENTS[i]}))
            components = COMPONENTS[i];
    if (exact->metric.rotate) /* the choice is made again for each batch and shift */
        pairs = (double)(queries->count * range_size(batch->columns));
    const double work = least * pairs * metric_pair_work(&exact->metric, shard, queries);
    if (components == 0 || basis_work(shard->channels, components) > BASIS_SHARE * work)
        return 0;
    int rc = projection_find_basis(cpu, exact, batch, components, err);
    if (rc || cpu->basis->explained < LEAST_EXPLAINED)
        return rc;

    const double affordable = SAMPLED_SHARE * least * pairs;
    const int64_t wide = min64(range_size(batch->columns), SAMPLED_COLUMNS);
    const double wanted =
        (double)min64(min64(queries->count, SAMPLED_QUERIES) * wide, WANTED_PAIRS);
    const double values = (double)(wide * shard->channels) * shape_mean_length(shard);
    const int64_t step =
        clamp64((int64_t)ceil(fmax(sqrt(wanted / affordable), values / WANTED_VALUES)), 1,
                max64(min64(shard->min_length, queries->min_length) / SHORTEST_DECIMATED, 1));
    struct sample sample;
    rc =
        sample_create(&sample, exact, batch, fmin(wanted, affordable * (double)(step * step)), err);
    if (range_size(sample.rows) > 0)
        rc = measure(cpu, exact, batch, step, &sample, err);
    if (!rc && sample.count > 0) {
        set_real_work(exact, batch, &sample);
        sample_take_quickest(&sample, &least, &cpu->cascade);
    }
    free(sample.exact.shares);
    return rc;
}
