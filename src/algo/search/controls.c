#include "algo/search/controls.h"

#include <stdlib.h>

#include "algo/search/excerpts.h"
#include "core/memory.h"
#include "core/quantile.h"

/* Fewer queries need all their excerpts, to reach a small enough p. Neighbours are sought
 * among at most MOST_REFERENCES evenly spaced queries. */
enum { FEWEST_QUERIES = 40, MOST_REFERENCES = 512, NEIGHBOR = 3 };

/* An excerpt may be this many times as remote as all but the most remote twentieth of queries. */
static const double LEEWAY = 2, USUAL_SHARE = 0.95;

/* The evenness of steps varies less than the other features do. */
static const double EVENNESS_WEIGHT = 3;

/* All are logarithms: of the length; of the median cost for a sample, and the spread of log costs;
 * of the mean squared step over the variance; and of the mean step over its root mean square. */
enum feature { LENGTH, COST, SPREAD, ROUGHNESS, EVENNESS, FEATURES };

struct description {
    double features[FEATURES];
};

static struct description describe(const struct series_set *set, int64_t index,
                                   struct score_scale scale)
{
    const int64_t length = shape_length(&set->shape, index);
    const void *values = series_values(set, index);
    double roughness = 0, evenness = 0, varying = 0; /* sums over the channels that vary */
    for (int64_t first = 0; first < set->shape.channels * length; first += length) {
        double mean = 0, variance = 0, steps = 0, squares = 0;
        for (int64_t t = first; t < first + length; t++)
            mean += series_sample(set, values, t) / (double)length;
        for (int64_t t = first; t < first + length; t++) {
            const double sample = series_sample(set, values, t);
            const double step = sample - series_sample(set, values, max64(t - 1, first));
            variance += (sample - mean) * (sample - mean);
            steps += fabs(step);
            squares += step * step;
        }
        if (squares > 0 && variance > 0) {
            roughness += squares / variance;
            evenness += steps / sqrt(squares * (double)length);
            varying++;
        }
    }
    const double log_length = portable_log((double)length);
    return (struct description){
        {[LENGTH] = log_length,
         [COST] = scale.median - log_length,
         [SPREAD] = portable_log(scale.spread),
         [ROUGHNESS] = portable_log(roughness / fmax(varying, 1)),
         [EVENNESS] = EVENNESS_WEIGHT * portable_log(evenness / fmax(varying, 1))}};
}

/* Collective. The excerpts are cut again, a few at a time. */
static int describe_all(struct search *search, const struct series_score *scores,
                        const int64_t *places, struct description *all, struct error *err)
{
    enum { VALUES_AT_A_TIME = 1 << 19 };
    const struct shape *queries = &search->queries.shape;
    const int64_t count = queries->count * search->excerpts_per_query;
    const int64_t step = max64(VALUES_AT_A_TIME / (queries->channels * queries->max_length), 1);
    int rc = 0;
    for (int64_t q = 0; q < queries->count; q++)
        if (isfinite(scores[q].tiles))
            all[q] = describe(&search->queries, q, scores[q].scale);
    for (int64_t first = 0; first < count && !rc; first += step) {
        struct series_set some = {0};
        rc = excerpts_cut(search, places, range_from(first, step, count), &some, err);
        for (int64_t i = 0, id = queries->count + first; i < some.shape.count && !rc; i++, id++)
            if (isfinite(scores[id].tiles))
                all[id] = describe(&some, i, scores[id].scale);
        series_set_free(&some);
    }
    return rc;
}

/* The squared distance to the third-nearest other query; infinite for a series without scores. */
static double remoteness_of(int64_t series, int64_t queries, const struct series_score *scores,
                            const struct description *all)
{
    double nearest[NEIGHBOR] = {INFINITY, INFINITY, INFINITY};
    const int64_t references = isfinite(scores[series].tiles) ? min64(queries, MOST_REFERENCES) : 0;
    for (int64_t i = 0; i < references; i++) {
        const int64_t query = spaced_evenly(i, references, queries);
        double distance = query == series || isinf(scores[query].tiles) ? INFINITY : 0;
        for (int f = 0; f < FEATURES; f++) {
            const double difference = all[series].features[f] - all[query].features[f];
            distance += difference * difference;
        }
        for (int place = 0; place < NEIGHBOR; place++) {
            const double farther = fmax(nearest[place], distance);
            nearest[place] = fmin(nearest[place], distance);
            distance = farther;
        }
    }
    return nearest[NEIGHBOR - 1];
}

int controls_choose(struct search *search, const struct series_score *scores, const int64_t *places,
                    double fewest, bool *is_control, struct error *err)
{
    const int64_t queries = search->queries.shape.count,
                  excerpts = queries * search->excerpts_per_query, count = queries + excerpts;
    for (int64_t i = 0; i < excerpts; i++)
        is_control[i] = true;
    if (queries < FEWEST_QUERIES || fewest >= (double)excerpts)
        return 0;
    struct description *all = allocate(count, sizeof *all, "the decoy check", err);
    double *remoteness = allocate(2 * count, sizeof *remoteness, "the decoy check", err);
    const int rc =
        all && remoteness ? describe_all(search, scores, places, all, err) : ERR_RESOURCE;
    if (!rc) {
        double *copy = remoteness + count;
#pragma omp parallel for num_threads(search_threads(search))
        for (int64_t i = 0; i < count; i++)
            copy[i] = remoteness[i] = remoteness_of(i, queries, scores, all);
        const int64_t last_kept = max64(excerpts / 2, (int64_t)fewest);
        const double limit =
            fmax(LEEWAY * nth_least(copy, queries, (int64_t)(USUAL_SHARE * (double)(queries - 1))),
                 nth_least(copy + queries, excerpts, last_kept));
        for (int64_t i = 0; i < excerpts; i++)
            is_control[i] = remoteness[queries + i] <= limit;
    }
    free(all);
    free(remoteness);
    return rc;
}
