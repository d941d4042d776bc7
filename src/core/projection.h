/* projection.h - a lower bound on a pair's cost from versions of its series with few channels.
 * docs/pruning.md derives it.
 *
 * Each sample, a vector over the channels, is replaced by its first few principal components and,
 * as one more channel, the norm of the rest. That never lengthens the difference of two samples, so
 * the cost of two projected series is a lower bound, apart from rounding. These coordinates are
 * stored as 16-bit integers, in which the squared distance of two samples is exact and below 2^31.
 *
 * A set of projections is a series_set only in its sizes. Sample follows sample, and its "channels"
 * are 32-bit words: its squared norm, and then its coordinates, two to a word. */
#ifndef CORE_PROJECTION_H
#define CORE_PROJECTION_H
#include <math.h>

#include "core/metric.h"
#include "core/portable.h"

/* With fewer channels a projection spares too little; with more, finding its basis takes long. */
enum { FEWEST_PROJECTED_CHANNELS = 12, MOST_PROJECTED_CHANNELS = 512, MOST_COMPONENTS = 63 };

/* If the widest projection holds less of the variance, its bounds are too weak to try. */
static const double LEAST_EXPLAINED = 0.75;

/* A projected sample of a greater norm, in the basis's units, is shortened to this. */
enum { PROJECTED_RADIUS = 16000 };

/* Nearly orthonormal directions among the channels, by falling variance. The bound holds for any
 * series, however little it resembles those that the basis was found on. */
struct basis {
    int64_t channels, components;
    double centre[MOST_PROJECTED_CHANNELS];
    double vectors[MOST_COMPONENTS * MOST_PROJECTED_CHANNELS]; /* [component][channel] */
    double unit;      /* what 1 stands for in a projection, in the samples' units */
    double explained; /* the share of the variance that all its components hold */
    /* The most that computing a projection in float64 moves a sample, as a share of its distance
     * from the centre. It includes the measured departure from orthonormality. */
    double rounding;
};

/* Whether the metric has this bound, and the number of channels suits it. */
bool projection_applies(const struct metric *metric, int64_t channels);

/* Finds a basis from samples spread evenly over the series `rows`, of which there is at least one.
 * `components` is at most MOST_COMPONENTS, and less than the number of channels. */
int basis_find(const struct series_set *set, struct range rows, int64_t components, int threads,
               struct basis *basis, struct error *err);

/* Roughly the time of basis_find on one thread, in the units of metric_pair_work. */
double basis_work(int64_t channels, int64_t components);

/* The 32-bit words of a projected sample. */
static inline int64_t projection_words(int64_t components)
{
    return 1 + ceil_div(components + 1, 2);
}

/* Projects the series at `positions` of an order on the basis's first `components`. For each
 * series, `errors` gets the farthest that rounding can have moved a sample, in the basis's units.
 * Free `projected` even on failure. */
int projection_make(const struct basis *basis, int64_t components, const struct series_set *set,
                    const struct order *order, struct range positions, int threads,
                    struct series_set *projected, double *errors, struct error *err);

/* What turns the cost of two projected series into a lower bound on the cost of the originals. */
struct projection_slack {
    double shrink;     /* as metric_shrink */
    double root_cells; /* the square root of the most cells on a path */
    double unit;       /* the basis's */
    double least;      /* the precision's least normal number */
};

/* For original series of these shapes. */
struct projection_slack projection_slack_for(const struct basis *basis, const struct metric *metric,
                                             const struct shape *a, const struct shape *b);

/* `cost` is at most the projected pair's true cost. `errors` is the sum over both series of the
 * farthest that rounding can have moved a sample. */
PORTABLE double projection_bound_from(const struct projection_slack *slack, double cost,
                                      double errors)
{
    const double root = (sqrt(cost) - slack->root_cells * errors) * slack->unit;
    const double bound = root > 0 ? root * root * slack->shrink - slack->least : 0;
    return bound > 0 ? bound : 0;
}

/* `cost` is the projected pair's, summed in the metric's precision. `errors` is the
 * sum of both series' errors from projection_make. */
double projection_bound(const struct projection_slack *slack, double cost, double errors);

/* A projected cost whose bound is above `limit`. */
double projection_limit(const struct projection_slack *slack, double limit, double errors);

#endif
