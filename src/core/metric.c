#include "core/metric.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "core/derivative.h"
#include "core/polynomials.h"

/* What holds of DTW with squared differences, and so of Euclidean distance, its radius 0. */
#define SQUARED_DTW_TRAITS                                                                         \
    .recurrence = RECURRENCE_DTW, .takes_root = true, .is_symmetric = true,                        \
    .is_never_negative = true, .ignores_front_padding = true, .can_abandon = true,                 \
    .falls_with_radius = true, .has_box_bound = true, .has_screen_bound = true,                    \
    .has_envelope_bound = true, .fits_diagonal_kernel = true, .fits_narrow_band_kernel = true

#define DTW_DEFINITION                                                                             \
    "the least sum of squared differences over all channels along one path of steps (1,0), "       \
    "(0,1), (1,1)"
#define DTW_I_DEFINITION                                                                           \
    "each channel's least sum of squared differences along its own path of steps (1,0), (0,1), "   \
    "(1,1)"

/* What holds of every metric that the elastic kernels compute. */
#define ELASTIC(id) .recurrence = RECURRENCE_##id, .is_symmetric = true, .is_never_negative = true

/* What holds of the least cost of any path, if no step costs less than nothing. */
#define LEAST_PATH(id) ELASTIC(id), .never_falls = true, .falls_with_radius = true

/* What holds of such a metric if no path costs less than under DTW. */
#define AT_LEAST_DTW(id) LEAST_PATH(id), .has_box_bound = true, .has_screen_bound = true

/* The bound from boxes takes WDTW's least weight as a factor. The screens have none. */
#define WDTW_TRAITS                                                                                \
    LEAST_PATH(WDTW), .has_box_bound = true, .keys = {KEY("g", steepness, 0.05, 0)},               \
                      .takes_root = true

#define KEY(name, field, usual, least)                                                             \
    {                                                                                              \
        name, offsetof(struct metric_parameters, field), usual, least                              \
    }

/* A metric's row, and the row of NAME-i. */
#define ROWS(kind, text, meaning, ...)                                                             \
    [kind] = {text, meaning, __VA_ARGS__, .warps = true, .per_channel_name = text "-i"},           \
    [(kind) + 1] = {text "-i", "each channel's own value of " meaning, __VA_ARGS__, .warps = true, \
                    .has_path_per_channel = true}

#define WDTW_DEFINITION                                                                            \
    "along a warping path, each times 1 / (1 + exp(-g (|i - j| - max(n, m) / 2)))"
#define MSM_ROW(text)                                                                              \
    {                                                                                              \
        text, "each channel's least cost of moves, splits and merges (MSM)", LEAST_PATH(MSM),      \
            .keys = {KEY("c", c, 1, 0)}, .warps = true, .has_path_per_channel = true               \
    }

static const struct metric_traits table[METRIC_KINDS] = {
    [METRIC_DTW] = {.name = "dtw",
                    .definition = DTW_DEFINITION,
                    SQUARED_DTW_TRAITS,
                    .warps = true,
                    .per_channel_name = "dtw-i",
                    .has_projection_bound = true,
                    .allows_free_ends = true},
    [METRIC_ED] = {.name = "ed",
                   .definition = "the sum of squared differences over time and channels",
                   SQUARED_DTW_TRAITS,
                   .per_channel_name = "ed-i",
                   .has_projection_bound = true,
                   .fits_grid = true},
    [METRIC_DTW_I] = {.name = "dtw-i",
                      .definition = DTW_I_DEFINITION,
                      SQUARED_DTW_TRAITS,
                      .warps = true,
                      .has_path_per_channel = true},
    [METRIC_ED_I] = {.name = "ed-i",
                     .definition = "each channel's sum of squared differences over time",
                     SQUARED_DTW_TRAITS,
                     .has_path_per_channel = true,
                     .always_sums_roots = true},
    ROWS(METRIC_DDTW, "ddtw",
         "the least sum of squared differences of the derivatives along a warping path",
         SQUARED_DTW_TRAITS, .takes_derivative = true),
    ROWS(METRIC_WDTW, "wdtw", "the least sum of squared differences " WDTW_DEFINITION, WDTW_TRAITS),
    ROWS(METRIC_WDDTW, "wddtw",
         "the least sum of squared differences of the derivatives " WDTW_DEFINITION, WDTW_TRAITS,
         .takes_derivative = true),
    ROWS(METRIC_ADTW, "adtw",
         "the least sum of squared differences along a warping path, and of a penalty for each "
         "step (1,0) or (0,1)",
         AT_LEAST_DTW(ADTW), .keys = {KEY("penalty", penalty, 1, 0)}, .takes_root = true),
    ROWS(METRIC_ERP, "erp",
         "the edit distance with real penalty, in which a gap costs a sample's difference from g",
         LEAST_PATH(ERP), .keys = {KEY("g", level, 0, -LARGEST_PARAMETER)}, .has_cost_key = true),
    ROWS(METRIC_LCSS, "lcss",
         "1 - L / min(n, m), where L is the length of the longest common subsequence of samples "
         "at most eps apart",
         LEAST_PATH(LCSS), .keys = {KEY("eps", eps, 1, 0)}),
    ROWS(METRIC_EDR, "edr",
         "the fewest edits over max(n, m), where samples match if less than eps apart (by default "
         "a quarter of the pair's larger standard deviation)",
         LEAST_PATH(EDR), .keys = {KEY("eps", eps, NAN, 0)}),
    [METRIC_MSM] = MSM_ROW("msm"),
    [METRIC_MSM + 1] = MSM_ROW("msm-i"),
    ROWS(METRIC_TWE, "twe", "the time warp edit distance, with stiffness nu and penalty lambda",
         LEAST_PATH(TWE), .keys = {KEY("nu", nu, 0.001, 0), KEY("lambda", penalty, 1, 0)},
         .has_cost_key = true),
    ROWS(METRIC_SOFT_DTW, "soft-dtw",
         "the divergence max(0, D(x, y) - (D(x, x) + D(y, y)) / 2), where D is the soft minimum "
         "over warping paths of the sum of squared differences",
         ELASTIC(SOFT_DTW), .keys = {KEY("gamma", gamma, 1, 1 / LARGEST_PARAMETER)}),
};

/* DTW's own kernels know only bands. Within a parallelogram, these replace dtw and dtw-i. */
static const struct metric_traits sloped_dtw[] = {
    {"dtw", DTW_DEFINITION, AT_LEAST_DTW(DTW), .warps = true, .takes_root = true,
     .per_channel_name = "dtw-i"},
    {"dtw-i", DTW_I_DEFINITION, AT_LEAST_DTW(DTW), .warps = true, .takes_root = true,
     .has_path_per_channel = true},
};

const char *const precision_names[] = {"f32", "f64", NULL};

const struct metric_traits *metric_traits(const struct metric *metric)
{
    if (metric->slope && (metric->kind == METRIC_DTW || metric->kind == METRIC_DTW_I))
        return &sloped_dtw[metric->kind == METRIC_DTW_I];
    return metric->test_traits ? metric->test_traits : &table[metric->kind];
}

const char *metric_name(int kind)
{
    return kind >= 0 && kind < METRIC_KINDS ? table[kind].name : NULL;
}

int metric_find(const char *name)
{
    for (int kind = 0; kind < METRIC_KINDS; kind++)
        if (strcmp(table[kind].name, name) == 0)
            return kind;
    return -1;
}

int metric_settle(struct metric *metric, bool has_band, struct error *err)
{
    const char *per_channel_name = metric_traits(metric)->per_channel_name;
    const int per_channel = per_channel_name ? metric_find(per_channel_name) : -1;
    /* --metric ed --sum-roots is another way to write --metric ed-i. */
    if (metric->sum_roots && per_channel >= 0 && table[per_channel].always_sums_roots)
        metric->kind = (enum metric_kind)per_channel;
    const struct metric_traits *traits = metric_traits(metric);
    metric->sum_roots |= traits->always_sums_roots;
    if ((has_band || metric->slope) && !traits->warps)
        return fail(err, ERR_USAGE,
                    "--metric %s does not warp, so it has no %s; drop that, or use --metric dtw",
                    traits->name, has_band ? "--radius" : "--slope");
    if (has_band && metric->slope)
        return fail(err, ERR_USAGE, "--slope takes the place of a band; drop it, or --radius");
    if ((metric->sum_roots || metric->squared) && !traits->takes_root)
        return fail(err, ERR_USAGE, "--metric %s takes no square root; drop %s", traits->name,
                    metric->sum_roots ? "--sum-roots" : "--squared");
    if (metric->sum_roots && !traits->has_path_per_channel)
        return fail(err, ERR_USAGE, "--sum-roots needs a path for each channel; add --metric %s",
                    table[per_channel >= 0 ? per_channel : METRIC_DTW_I].name);
    if (metric->sum_roots && metric->squared)
        return fail(err, ERR_USAGE,
                    "a sum of roots has no final root to leave out; drop --squared");
    return 0;
}

bool metric_underflows(const struct metric *metric, int64_t longest)
{
    /* The least weight is about exp(-g length / 2). The squares need the rest of the range. */
    const double most = metric->precision == PRECISION_F32 ? 40 : 600;
    return metric->parameters.steepness * (double)longest / 2 > most;
}

int metric_check_lengths(const struct metric *metric, int64_t shortest, int64_t longest,
                         struct error *err)
{
    const struct metric_traits *traits = metric_traits(metric);
    if (traits->takes_derivative && shortest <= DERIVATIVE_SHORTENS)
        return fail(err, ERR_INPUT,
                    "--metric %s takes derivatives, which need 3 samples, but a series has %" PRId64
                    "; drop it, or choose another metric",
                    traits->name, shortest);
    if (metric->slope && longest > LONGEST_WITH_SLOPE)
        return fail(err, ERR_INPUT,
                    "--slope takes series of at most %d samples, but one has %" PRId64
                    "; use --radius",
                    LONGEST_WITH_SLOPE, longest);
    if (metric_underflows(metric, longest))
        return fail(err, ERR_INPUT,
                    "--metric %s: with g=%g and %" PRId64
                    " samples, the weights near the diagonal would vanish in %s; lower g%s",
                    traits->name, metric->parameters.steepness, longest,
                    precision_names[metric->precision],
                    metric->precision == PRECISION_F32 ? ", or use --precision f64" : "");
    return 0;
}

struct metric metric_after_derivative(const struct metric *metric)
{
    const struct metric_traits *traits = metric_traits(metric);
    struct metric rest = *metric;
    for (int kind = 0; traits->takes_derivative && kind < METRIC_KINDS; kind++)
        if (table[kind].recurrence == traits->recurrence && table[kind].warps &&
            !table[kind].takes_derivative &&
            table[kind].has_path_per_channel == traits->has_path_per_channel)
            rest.kind = (enum metric_kind)kind;
    return rest;
}

/* A little below every weight that WDTW's kernels compute for series of at most this length. */
static double least_weight(const struct metric *metric, int64_t longest)
{
    const double margin = 1e-4;
    const double exponent = metric->parameters.steepness * M_LOG2E * (double)longest / 2;
    const double most = metric->precision == PRECISION_F32 ? EXP2_LIMIT_F32 : EXP2_LIMIT_F64;
    return (1 - margin) / (1 + exp2(fmin(exponent, most)));
}

struct metric metric_bounding_dtw(const struct metric *metric, int64_t longest, double *weight)
{
    *weight = metric_recurrence(metric) == RECURRENCE_WDTW ? least_weight(metric, longest) : 1;
    if (!metric_uses_elastic_kernel(metric))
        return *metric;
    return (struct metric){metric_traits(metric)->has_path_per_channel ? METRIC_DTW_I : METRIC_DTW,
                           metric->slope ? NO_BAND : metric->radius, .sum_roots = metric->sum_roots,
                           .precision = metric->precision};
}

bool metric_is_tuned_alike(const struct metric *a, const struct metric *b)
{
    const struct metric_key *keys = metric_traits(a)->keys;
    for (int i = 0; i < MOST_KEYS && keys[i].name; i++) /* by their bits, since eps may be NaN */
        if (memcmp((const char *)&a->parameters + keys[i].field,
                   (const char *)&b->parameters + keys[i].field, sizeof(double)) != 0)
            return false;
    return a->radius == b->radius && a->parameters.squares_cost == b->parameters.squares_cost;
}

double metric_terms(const struct metric *metric, int64_t channels, int64_t rows, int64_t columns)
{
    /* A derivative is at most 1.5 times the largest sample. */
    return (double)channels * (double)(rows + columns) *
           (metric_traits(metric)->takes_derivative ? 2.25 : 1);
}

bool metric_is_banded(const struct metric *metric, const struct shape *a, const struct shape *b)
{
    return metric->slope ||
           (metric->radius != NO_BAND && metric->radius < min64(a->max_length, b->max_length) - 1);
}

bool metric_is_diagonal(const struct metric *metric, const struct shape *a, const struct shape *b)
{
    return metric->radius == 0 && !metric->slope && a->min_length == b->max_length &&
           a->max_length == b->min_length;
}

bool metric_uses_diagonal_kernel(const struct metric *metric, const struct shape *a,
                                 const struct shape *b)
{
    return metric_is_diagonal(metric, a, b) && metric_traits(metric)->fits_diagonal_kernel;
}

double metric_pair_work(const struct metric *metric, const struct shape *a, const struct shape *b)
{
    double n = shape_mean_length(a), m = shape_mean_length(b), width = fmax(n, m);
    if (metric->radius != NO_BAND)
        width = fmin(width, 2 * (double)metric->radius + 1 + fabs(n - m));
    const double selecting = 32; /* the work of a pair however short it is */
    const int64_t per_path =
        metric_uses_elastic_kernel(metric) ? form_of(metric_recurrence(metric)).instructions : 1;
    return fmin(n, m) * width *
               (double)(2 * a->channels + per_path * metric_paths(metric, a->channels)) +
           selecting;
}

double metric_shrink(const struct metric *metric, const struct shape *a, const struct shape *b)
{
    const double cells = (double)(a->max_length + b->max_length), channels = (double)a->channels;
    const double roundings = cells * fmin(channels, FUSED_CHANNELS) + channels + 8;
    const double epsilon = metric->precision == PRECISION_F32 ? FLT_EPSILON : DBL_EPSILON;
    return fmax(1 - roundings * epsilon, FLT_MIN);
}

static bool has_final_root(const struct metric *metric)
{
    return metric_traits(metric)->takes_root && !metric->squared && !metric->sum_roots;
}

double metric_distance(const struct metric *metric, double cost)
{
    return has_final_root(metric) ? sqrt(cost) : cost;
}

void metric_distances(const struct metric *metric, double *costs, int64_t count)
{
    if (has_final_root(metric))
        for (int64_t i = 0; i < count; i++)
            costs[i] = sqrt(costs[i]);
}

double metric_threshold(const struct metric *metric, double distance)
{
    double cost = fmin(has_final_root(metric) ? distance * distance : distance, DBL_MAX);
    while (metric_distance(metric, cost) <= distance && cost < DBL_MAX)
        cost = nextafter(cost, INFINITY);
    while (metric_distance(metric, cost) > distance)
        cost = nextafter(cost, 0);
    const float narrow = (float)fmin(cost, FLT_MAX);
    return metric->precision == PRECISION_F64 ? cost
           : narrow > cost                    ? nextafterf(narrow, 0)
                                              : narrow;
}

const char *metric_definition(const struct metric *metric, char text[DEFINITION_SIZE])
{
    const struct metric_traits *traits = metric_traits(metric);
    const char *root = has_final_root(metric) ? "square root of " : "";
    const char *sum = metric->sum_roots              ? "the sum of the square roots of "
                      : traits->has_path_per_channel ? "the sum of "
                                                     : "";
    char band[96] = "";
    if (metric->slope)
        snprintf(band, sizeof band, " within Itakura's parallelogram of slope %g",
                 (double)metric->slope / SLOPE_UNIT);
    else if (metric->radius == VARIOUS_RADII)
        snprintf(band, sizeof band,
                 " within each row's radius, widened by the difference in length");
    else if (traits->warps && metric->radius != NO_BAND)
        snprintf(band, sizeof band,
                 " within radius %" PRId64 ", widened by the difference in length", metric->radius);
    snprintf(text, DEFINITION_SIZE, "%s%s%s%s%s; %s; %s arithmetic", root, sum, traits->definition,
             band, metric->rotate ? ", least over circular shifts of the training series" : "",
             metric->znorm ? "each channel z-normalised with divisor n" : "no normalisation",
             precision_names[metric->precision]);
    return text;
}
