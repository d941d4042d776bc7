/* Principal components by orthogonal iteration on a sample's covariance. How far it converges
 * affects only how tight the bound is. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/dot.h"
#include "core/memory.h"
#include "core/projection.h"
#include "core/quantile.h"
#include "core/random.h"
#include "core/samples.h"

enum { SAMPLES = 2048, ITERATIONS = 12 };

/* Fills samples[channel][count] with one sample from a random place in each of `count` equal
 * stretches of the series `rows`. */
static void draw_samples(const struct series_set *set, struct range rows, int64_t count,
                         int threads, double *samples)
{
    const int64_t first = shape_start(&set->shape, rows.begin);
    const int64_t total = shape_start(&set->shape, rows.end) - first;
    struct random random = random_start(0, 0);
    int64_t places[SAMPLES];
    for (int64_t i = 0; i < count; i++)
        places[i] = random_between(&random, i * total / count, (i + 1) * total / count - 1);
#pragma omp parallel for num_threads(threads)
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = first + places[i], index = shape_find(&set->shape, at);
        const int64_t length = shape_length(&set->shape, index);
        for (int64_t c = 0; c < set->shape.channels; c++)
            samples[c * count + i] = series_sample(
                set, series_values(set, index), c * length + at - shape_start(&set->shape, index));
    }
}

/* Subtracts each channel's median, which a spike does not move, and scales all samples to at most 1
 * so that their products neither overflow nor underflow. Returns the scale. */
static double centre_samples(struct basis *basis, double *samples, int64_t count, int threads)
{
#pragma omp parallel for num_threads(threads)
    for (int64_t c = 0; c < basis->channels; c++) {
        double spare[SAMPLES];
        memcpy(spare, samples + c * count, (size_t)count * sizeof *spare);
        basis->centre[c] = nth_least(spare, count, count / 2);
        for (int64_t i = 0; i < count; i++)
            samples[c * count + i] -= basis->centre[c];
    }
    const double scale = 1 / fmax(samples_magnitude(samples, basis->channels * count), DBL_MIN);
    for (int64_t i = 0; i < basis->channels * count; i++)
        samples[i] *= scale;
    return scale;
}

/* A norm that few samples come near: twice the 99th percentile, which a spike does not move. */
static double ample_norm(const double *samples, int64_t channels, int64_t count, double *spare)
{
    memset(spare, 0, (size_t)count * sizeof *spare);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t i = 0; i < count; i++)
            spare[i] += samples[c * count + i] * samples[c * count + i];
    return 2 * sqrt(nth_least(spare, count, (count - 1) * 99 / 100));
}

/* Returns the trace. A small ridge on the diagonal keeps the iteration's vectors independent where
 * channels are constant, or copies of each other. */
static double fill_covariance(const double *samples, int64_t channels, int64_t count, int threads,
                              double *covariance)
{
#pragma omp parallel for schedule(static, 1) num_threads(threads)
    for (int64_t a = 0; a < channels; a++)
        for (int64_t b = 0; b <= a; b++)
            covariance[a * channels + b] = covariance[b * channels + a] =
                dot_product(samples + a * count, samples + b * count, count);
    double trace = 0;
    for (int64_t c = 0; c < channels; c++)
        trace += covariance[c * channels + c];
    const double ridge = 1e-9 * fmax(trace, 1);
    for (int64_t c = 0; c < channels; c++)
        covariance[c * channels + c] += ridge;
    return trace + (double)channels * ridge;
}

/* Makes one vector a unit vector that is orthogonal to those before it, by Gram-Schmidt. The second
 * round removes what cancellation left in the first. */
static void orthonormalise(struct basis *basis, int64_t component)
{
    const int64_t channels = basis->channels;
    double *vector = basis->vectors + component * channels;
    for (int64_t step = 0; step < 2 * component; step++) {
        const double *earlier = basis->vectors + step % component * channels;
        const double along = dot_product(vector, earlier, channels);
        for (int64_t c = 0; c < channels; c++)
            vector[c] -= along * earlier[c];
    }
    const double scale = 1 / fmax(sqrt(dot_product(vector, vector, channels)), DBL_MIN);
    for (int64_t c = 0; c < channels; c++)
        vector[c] *= scale;
}

/* Returns the variance along the vectors as they were before this step. */
static double iterate(struct basis *basis, const double *covariance)
{
    const int64_t channels = basis->channels;
    double variance = 0, product[MOST_PROJECTED_CHANNELS];
    for (int64_t component = 0; component < basis->components; component++) {
        double *vector = basis->vectors + component * channels;
        for (int64_t c = 0; c < channels; c++)
            product[c] = dot_product(covariance + c * channels, vector, channels);
        variance += dot_product(product, vector, channels);
        memcpy(vector, product, (size_t)channels * sizeof *vector);
        orthonormalise(basis, component);
    }
    return variance;
}

/* 3 sqrt(g) in docs/pruning.md. */
static double measure_rounding(const struct basis *basis)
{
    const int64_t channels = basis->channels;
    double squares = 0;
    for (int64_t a = 0; a < basis->components; a++) {
        for (int64_t b = 0; b < basis->components; b++) {
            const double departure = dot_product(basis->vectors + a * channels,
                                                 basis->vectors + b * channels, channels) -
                                     (a == b);
            squares += departure * departure;
        }
    }
    const double g = sqrt(squares) + 4 * (double)(channels * basis->components) * DBL_EPSILON;
    return g <= 0.25 ? 3 * sqrt(g) : INFINITY;
}

int basis_find(const struct series_set *set, struct range rows, int64_t components, int threads,
               struct basis *basis, struct error *err)
{
    const int64_t channels = set->shape.channels;
    const int64_t count = min64(SAMPLES, shape_values(&set->shape, rows) / channels);
    double *samples = allocate((channels + 1) * count + channels * channels, sizeof *samples,
                               "principal components", err);
    if (!samples)
        return ERR_RESOURCE;
    double *spare = samples + channels * count, *covariance = spare + count;
    basis->channels = channels;
    basis->components = components;
    draw_samples(set, rows, count, threads, samples);
    const double scale = centre_samples(basis, samples, count, threads);
    basis->unit =
        fmax(ample_norm(samples, channels, count, spare) / scale / PROJECTED_RADIUS, sqrt(DBL_MIN));
    const double trace = fill_covariance(samples, channels, count, threads, covariance);
    struct random random = random_start(0, 1);
    for (int64_t i = 0; i < components * channels; i++)
        basis->vectors[i] = random_uniform(&random) - 0.5;
    for (int step = 0; step < ITERATIONS; step++)
        basis->explained = iterate(basis, covariance) / trace;
    basis->rounding = measure_rounding(basis);
    free(samples);
    return 0;
}

double basis_work(int64_t channels, int64_t components)
{
    const int64_t per_value = 1000, per_product = 8;
    const int64_t products =
        SAMPLES * channels + (int64_t)2 * ITERATIONS * components * (channels + 2 * components);
    return (double)(channels * (SAMPLES * per_value + products * per_product));
}
