/* metric.h - the table of metrics, and what a distance is, down to the order of its roundings.
 *
 * Back ends return costs, which metric_distance turns into distances. DTW's cost is the least sum
 * of squared differences over a warping path. With `best` the least of a cell's three predecessors
 * and d the difference in one channel, the cell is
 *
 *   up to FUSED_CHANNELS channels:  v = best;  v = fma(d, d, v) for each channel;  v
 *   more channels:                  s = 0;     s = fma(d, d, s) for each channel;  best + s
 *
 * The first, fused form saves an instruction where that counts. The second, summed form frees the
 * channel loop from the recurrence, so that it can be tiled like a matrix product. Every back end
 * does exactly this, which is why they agree to the bit. Euclidean distance is the same on the
 * diagonal alone.
 *
 * The other recurrences, and DTW within a parallelogram, take a cell's local cost first and then
 * combine it with the predecessors; see core/recurrence.h.
 *
 * With a path for each channel, the channels' costs, or their roots, are added in order. */
#ifndef CORE_METRIC_H
#define CORE_METRIC_H
#include <stdbool.h>
#include <stdint.h>

#include "core/constraint.h"
#include "core/error.h"
#include "core/recurrence.h"
#include "core/series.h"

enum { FUSED_CHANNELS = 4, NO_BAND = -1 };

/* A radius for metric_definition alone: each row of the result table has a radius of its own. */
enum { VARIOUS_RADII = -2 };

/* Indices in the table of metrics. Compare a metric's traits, never its kind. */
enum metric_kind {
    METRIC_DTW,
    METRIC_ED,
    METRIC_DTW_I,
    METRIC_ED_I,
    /* Each of these is followed by its row with a path for each channel. */
    METRIC_DDTW,
    METRIC_WDTW = METRIC_DDTW + 2,
    METRIC_WDDTW = METRIC_WDTW + 2,
    METRIC_ADTW = METRIC_WDDTW + 2,
    METRIC_ERP = METRIC_ADTW + 2,
    METRIC_LCSS = METRIC_ERP + 2,
    METRIC_EDR = METRIC_LCSS + 2,
    METRIC_MSM = METRIC_EDR + 2,
    METRIC_TWE = METRIC_MSM + 2,
    METRIC_SOFT_DTW = METRIC_TWE + 2,
    METRIC_KINDS = METRIC_SOFT_DTW + 2
};

/* The values of --metric NAME:key=value, as docs/distances.md defines them. Those that a metric
 * does not have are 0. They may change between calls: a back end keeps only its choice of how to
 * prune, and makes that again unless metric_is_tuned_alike. */
struct metric_parameters {
    double steepness; /* WDTW's g */
    double level;     /* ERP's g */
    double penalty;   /* ADTW's penalty, and TWE's lambda */
    double eps;       /* NaN for a quarter of the pair's larger standard deviation */
    double c, nu, gamma;
    bool squares_cost;
};

/* So that no sum of penalties, and no square of ERP's level, overflows float32. */
#define LARGEST_PARAMETER 1e12

/* A numeric parameter of a metric. */
enum { MOST_KEYS = 2 };
struct metric_key {
    const char *name;
    size_t field; /* in struct metric_parameters */
    double usual, least;
};

/* One row of the table of metrics. Every property defaults to "no", and code that relies on one
 * asks for it first. So a row that claims too little is slow or refused, but never wrong. */
struct metric_traits {
    const char *name;       /* as given to --metric */
    const char *definition; /* of one path's cost, for result files */
    enum recurrence recurrence;
    struct metric_key keys[MOST_KEYS];
    bool has_cost_key; /* cost=squared chooses the next recurrence */

    /* The metric compares the series of core/derivative.h. They are read as for any other, and
     * engine_add_derivatives transforms them on the host, from its copy of the shard. */
    bool takes_derivative;

    /* What the metric means. */
    bool warps;                   /* has a band and a path; if not, lengths must be equal */
    bool has_path_per_channel;    /* channels are aligned separately, and their costs added */
    const char *per_channel_name; /* of the row that differs by a path per channel, or NULL */
    bool takes_root;              /* the distance is the square root of the cost */
    bool always_sums_roots;       /* --sum-roots is implied */
    bool is_symmetric;            /* cost(a, b) has the bits of cost(b, a) */
    bool allows_free_ends;        /* subsequence search: a path may start and end anywhere */

    /* The CPU and CUDA back ends refuse a metric without this. They compare costs as integers, and
     * use their sign bit. */
    bool is_never_negative;
    /* DTW's own kernels need this; see PADDING_F32. Without it the elastic kernels run. */
    bool ignores_front_padding;

    /* What pruning may assume; docs/pruning.md and elastic-pruning.md have the proofs. */
    bool can_abandon;          /* along a path, each cell adds at least its squared difference */
    bool never_falls;          /* no step lowers a path's cost */
    bool falls_with_radius;    /* a wider band never raises a cost */
    bool has_box_bound;        /* the bound of core/boxes.h holds */
    bool has_projection_bound; /* the bound of core/projection.h holds */
    bool has_screen_bound;   /* the bounds from half precision hold, in half2 and on tensor cores */
    bool has_envelope_bound; /* LB_Keogh, as in core/envelope.h, holds */

    /* Which special kernels compute this metric. */
    bool fits_diagonal_kernel;    /* at radius 0 a path costs the squared Euclidean distance */
    bool fits_narrow_band_kernel; /* it may run in the GPU's kernel for narrow bands */
    bool fits_grid;               /* the cost is the squared Euclidean distance of two points */
};

struct metric {
    enum metric_kind kind;
    int64_t radius; /* in samples, or NO_BAND; 0 for a metric that does not warp */
    bool znorm, squared;
    bool sum_roots; /* add the roots of the channels' costs; only with a path per channel */
    bool rotate;    /* take the least cost over circular shifts of the training series */
    enum precision precision;
    double box_weight; /* 0, unless the series are the boxes of core/boxes.h */
    struct metric_parameters parameters;
    int slope; /* of Itakura's parallelogram, in 1 / SLOPE_UNIT, in place of a band; or 0 */
    const struct metric_traits *test_traits; /* NULL, unless a test replaces the table's row */
};

/* The metric's row. C++ would warn that the function hides the struct of the same name. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
const struct metric_traits *metric_traits(const struct metric *metric);
#pragma GCC diagnostic pop

/* The name of row `kind` of the table, or NULL past its end. */
const char *metric_name(int kind);

/* The kind of the metric with this name, or -1. */
int metric_find(const char *name);

/* Applies what the user's choices imply for each other, and refuses those that conflict.
 * `has_band` says whether a radius was asked for. */
int metric_settle(struct metric *metric, bool has_band, struct error *err);

/* Refuses series of these lengths, in samples, if the metric cannot compare them. */
int metric_check_lengths(const struct metric *metric, int64_t shortest, int64_t longest,
                         struct error *err);

/* Whether WDTW's least weight for series of this length is too small for the metric's precision. */
bool metric_underflows(const struct metric *metric, int64_t longest);

/* What remains of the metric once any derivatives are taken. */
struct metric metric_after_derivative(const struct metric *metric);

/* DTW with the metric's band and paths, and no parallelogram. If the metric has_box_bound, no pair
 * of series of at most `longest` samples costs less than *weight times what it costs under that. */
struct metric metric_bounding_dtw(const struct metric *metric, int64_t longest, double *weight);

/* Takes over the settings that may change while a shard stays loaded. */
static inline void metric_retune(struct metric *loaded, const struct metric *wanted)
{
    loaded->radius = wanted->radius;
    loaded->parameters = wanted->parameters;
}

/* Whether metric_retune would change nothing. */
bool metric_is_tuned_alike(const struct metric *a, const struct metric *b);

static inline enum recurrence metric_recurrence(const struct metric *metric)
{
    return (enum recurrence)(metric_traits(metric)->recurrence + metric->parameters.squares_cost);
}

static inline bool metric_uses_elastic_kernel(const struct metric *metric)
{
    return !metric_traits(metric)->ignores_front_padding;
}

/* Whether a kernel first needs a number for each series: its cost against itself, or its eps. */
static inline bool metric_needs_summaries(const struct metric *metric)
{
    return recurrence_needs_any(metric_recurrence(metric), NEEDS_SELF_COSTS) ||
           isnan(metric->parameters.eps);
}

static inline bool metric_is_euclidean(const struct metric *metric)
{
    return !metric_traits(metric)->warps;
}

/* How many paths a pair has: one, or one for each channel. A box takes two channels. */
static inline int64_t metric_paths(const struct metric *metric, int64_t channels)
{
    return metric_traits(metric)->has_path_per_channel ? channels / (metric->box_weight > 0 ? 2 : 1)
                                                       : 1;
}

/* Early abandoning needs a single path, whose running cost can be compared with the limit. */
static inline bool metric_abandons(const struct metric *metric, int64_t channels)
{
    const struct metric_traits *traits = metric_traits(metric);
    return (metric_uses_elastic_kernel(metric) ? traits->never_falls : traits->can_abandon) &&
           metric_paths(metric, channels) == 1 && !metric->sum_roots;
}

/* The elastic kernels skip so many cells under a limit that this pays even with no lower bound. */
static inline bool metric_abandons_without_bounds(const struct metric *metric, int64_t channels)
{
    return metric_uses_elastic_kernel(metric) && metric_abandons(metric, channels);
}

/* DTW's kernels align series at their ends and fill the front with this value. Against itself
 * it costs 0 and against any sample it overflows to infinity, so the path enters at the true first
 * cell, and the answer is in the last cell whatever the lengths. */
#define PADDING_F32 1e30F
#define PADDING_F64 1e300

/* Cell (i, j) is allowed if low <= j - i <= high. */
struct band {
    int64_t low, high;
};

/* The band widens by the difference in length, so that it always holds a path. */
static inline struct band metric_band(const struct metric *metric, int64_t rows, int64_t columns)
{
    int64_t radius = metric->radius == NO_BAND ? MAX_LENGTH : min64(metric->radius, MAX_LENGTH);
    struct band band = {-radius - max64(0, rows - columns), radius + max64(0, columns - rows)};
    return band;
}

static inline struct constraint metric_constraint(const struct metric *metric, int64_t rows,
                                                  int64_t columns)
{
    return constraint_of((int)metric_band(metric, 1, 1).high, metric->slope, (int)rows,
                         (int)columns);
}

/* The most squared differences, each of two samples, that a pair's cost can add up to. */
double metric_terms(const struct metric *metric, int64_t channels, int64_t rows, int64_t columns);

/* Whether the band or the parallelogram may exclude any cell of any pair. */
bool metric_is_banded(const struct metric *metric, const struct shape *a, const struct shape *b);

/* Whether every pair has one path only, the diagonal. */
bool metric_is_diagonal(const struct metric *metric, const struct shape *a, const struct shape *b);

/* Whether every pair has only the diagonal path, and a plain sum of squared differences gives its
 * cost. */
bool metric_uses_diagonal_kernel(const struct metric *metric, const struct shape *a,
                                 const struct shape *b);

/* Roughly how many arithmetic operations an average pair takes at one shift; for sizing work. */
double metric_pair_work(const struct metric *metric, const struct shape *a, const struct shape *b);

/* A factor in (0, 1). A lower bound times this stays below the cost, however the sums in both were
 * rounded. */
double metric_shrink(const struct metric *metric, const struct shape *a, const struct shape *b);

/* The distance that is reported for a cost. */
double metric_distance(const struct metric *metric, double cost);

/* The same for many costs, in place. */
void metric_distances(const struct metric *metric, double *costs, int64_t count);

/* The greatest finite cost, in the metric's precision, whose distance is at most `distance`. */
double metric_threshold(const struct metric *metric, double distance);

/* In the order of enum precision, and ended by NULL. */
extern const char *const precision_names[];

/* One sentence that defines the distance, for result files. */
enum { DEFINITION_SIZE = 768 };
const char *metric_definition(const struct metric *metric, char text[DEFINITION_SIZE]);

#endif
