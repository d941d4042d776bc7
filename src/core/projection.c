#include "core/projection.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/vectorised.h"

/* Samples are projected TIMES at a time, so that each channel's are consecutive in memory and the
 * sums of one component fit in registers. */
enum { TIMES = 32, VALUES_WORTH_THREADS = 1 << 14 };

typedef double quad __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double))));

bool projection_applies(const struct metric *metric, int64_t channels)
{
    return metric_traits(metric)->has_projection_bound && channels >= FEWEST_PROJECTED_CHANNELS &&
           channels <= MOST_PROJECTED_CHANNELS;
}

/* One series and its projection. */
struct projecting {
    const struct basis *basis;
    int64_t components, length;
    enum precision precision;
    const void *values;
    int32_t *projected;
};

/* Sets the coordinates of the samples at `times`, and their squared distances from the centre. */
VECTORISED static void project_times(struct projecting series, struct range times,
                                     double coordinates[restrict][TIMES], double *restrict squares)
{
    const int64_t channels = series.basis->channels, count = range_size(times);
    double centred[MOST_PROJECTED_CHANNELS][TIMES], rest[TIMES] = {0};
    for (int64_t c = 0; c < channels; c++) {
        const double centre = series.basis->centre[c];
        /* The channels lie in too many places for the hardware prefetcher. */
        for (int64_t t = times.end; t < min64(times.end + TIMES, series.length); t += TIMES / 4)
            __builtin_prefetch((const char *)series.values +
                               (size_t)(c * series.length + t) * precision_size(series.precision));
        for (int64_t t = 0; t < count; t++)
            centred[c][t] =
                sample_at(series.precision, series.values, c * series.length + times.begin + t) -
                centre;
        for (int64_t t = count; t < TIMES; t++)
            centred[c][t] = 0;
        for (int64_t t = 0; t < TIMES; t++)
            rest[t] += centred[c][t] * centred[c][t];
    }
    memcpy(squares, rest, sizeof rest);
    for (int64_t component = 0; component < series.components; component++) {
        const double *vector = series.basis->vectors + component * channels;
        quad sums[TIMES / 4] = {0};
        for (int64_t c = 0; c < channels; c++)
            for (int i = 0; i < TIMES / 4; i++)
                sums[i] += vector[c] * ((const quad *)centred[c])[i];
        memcpy(coordinates[component], sums, sizeof sums);
        for (int64_t t = 0; t < TIMES; t++)
            rest[t] -= coordinates[component][t] * coordinates[component][t];
    }
    for (int64_t t = 0; t < TIMES; t++)
        coordinates[series.components][t] = sqrt(rest[t] > 0 ? rest[t] : 0);
}

/* Shortens the samples at `times` to the radius, rounds them and stores them. */
VECTORISED static void store_times(struct projecting series, struct range times,
                                   double coordinates[][TIMES])
{
    const int64_t words = projection_words(series.components);
    const double radius = PROJECTED_RADIUS * series.basis->unit;
    double scales[TIMES] = {0};
    int32_t rounded[MOST_COMPONENTS + 2][TIMES], norms[TIMES] = {0};
    for (int64_t c = 0; c <= series.components; c++)
        for (int64_t t = 0; t < TIMES; t++)
            scales[t] += coordinates[c][t] * coordinates[c][t];
    for (int64_t t = 0; t < TIMES; t++)
        scales[t] = PROJECTED_RADIUS / fmax(sqrt(scales[t]), radius);
    for (int64_t c = 0; c <= series.components; c++) {
        for (int64_t t = 0; t < TIMES; t++) { /* conversion rounds a positive number down */
            rounded[c][t] =
                (int32_t)(coordinates[c][t] * scales[t] + (INT16_MAX + 0.5)) - INT16_MAX;
            norms[t] += rounded[c][t] * rounded[c][t];
        }
    }
    memset(rounded[series.components + 1], 0, sizeof *rounded);
    for (int64_t t = 0; t < range_size(times); t++) {
        int32_t *sample = series.projected + (times.begin + t) * words;
        sample[0] = norms[t];
        for (int64_t w = 1; w < words; w++)
            sample[w] = rounded[2 * w - 1][t] * (1 << 16) + (uint16_t)rounded[2 * w - 2][t];
    }
}

/* Returns the farthest that rounding can have moved a sample. */
static double project_series(struct projecting series)
{
    double coordinates[MOST_COMPONENTS + 1][TIMES], squares[TIMES], greatest = 0;
    for (int64_t first = 0; first < series.length; first += TIMES) {
        const struct range times = range_from(first, TIMES, series.length);
        project_times(series, times, coordinates, squares);
        store_times(series, times, coordinates);
        for (int64_t t = 0; t < TIMES; t++)
            greatest = squares[t] > greatest ? squares[t] : greatest;
    }
    return (series.basis->rounding * sqrt(greatest + DBL_MIN) + sqrt(DBL_MIN)) /
               series.basis->unit +
           0.51 * sqrt((double)(series.components + 1));
}

int projection_make(const struct basis *basis, int64_t components, const struct series_set *set,
                    const struct order *order, struct range positions, int threads,
                    struct series_set *projected, double *errors, struct error *err)
{
    const struct series_set in_words = {set->shape, .precision = PRECISION_F32};
    const int rc = series_set_create_reduced(projected, &in_words, order, positions,
                                             projection_words(components), 1, err);
    const int64_t count = rc ? 0 : range_size(positions);
    const bool is_large = count * set->shape.max_length * components > VALUES_WORTH_THREADS;
#pragma omp parallel for schedule(guided) num_threads(threads) if (is_large)
    for (int64_t i = 0; i < count; i++)
        errors[i] = project_series((struct projecting){
            basis, components, shape_length(&projected->shape, i), set->precision,
            series_values(set, order_at(order, positions.begin + i)), series_values(projected, i)});
    return rc;
}

struct projection_slack projection_slack_for(const struct basis *basis, const struct metric *metric,
                                             const struct shape *a, const struct shape *b)
{
    return (struct projection_slack){metric_shrink(metric, a, b),
                                     sqrt((double)(a->max_length + b->max_length)), basis->unit,
                                     metric->precision == PRECISION_F32 ? FLT_MIN : DBL_MIN};
}

double projection_bound(const struct projection_slack *slack, double cost, double errors)
{
    return projection_bound_from(slack, cost * slack->shrink, errors);
}

double projection_limit(const struct projection_slack *slack, double limit, double errors)
{
    const double margin = 1.001;
    const double root =
        sqrt((limit + slack->least) / slack->shrink) / slack->unit + slack->root_cells * errors;
    return margin * root * root / slack->shrink;
}
