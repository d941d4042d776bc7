/* The recurrences of docs/distances.md, written down plainly. Only the polynomials' coefficients
 * are shared with the other back ends.
 *
 * Doubles carry the numbers in both precisions. For +, -, *, / and the root, rounding a double's
 * result to float gives what float arithmetic would. */
#include "kernels/reference/elastic.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/polynomials.h"

struct pair {
    const struct metric *metric;
    enum recurrence id;
    struct moment x, y;
    int64_t channels;
    double eps;
};

static bool is_narrow(const struct pair *pair)
{
    return pair->metric->precision == PRECISION_F32;
}

static double rounded(const struct pair *pair, double value)
{
    return is_narrow(pair) ? (float)value : value;
}

/* These two round their operands first, which matters only to parameters. */
static double plus(const struct pair *pair, double a, double b)
{
    return rounded(pair, rounded(pair, a) + rounded(pair, b));
}

static double times(const struct pair *pair, double a, double b)
{
    return rounded(pair, rounded(pair, a) * rounded(pair, b));
}

static double fused(const struct pair *pair, double a, double b, double c)
{
    return is_narrow(pair) ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

static double least(double a, double b, double c)
{
    return a < b ? (a < c ? a : c) : (b < c ? b : c);
}

static double polynomial(const struct pair *pair, double x, const double *terms, int count)
{
    double sum = rounded(pair, terms[0]);
    for (int i = 1; i < count; i++)
        sum = fused(pair, sum, x, terms[i]);
    return sum;
}

static double two_to_the(const struct pair *pair, double x)
{
    static const double narrow[] = {EXP2_TERMS_F32}, wide[] = {EXP2_TERMS_F64};
    const double limit = is_narrow(pair) ? EXP2_LIMIT_F32 : EXP2_LIMIT_F64;
    x = fmin(fmax(x, -limit), limit);
    const double whole = rint(x);
    return ldexp(is_narrow(pair) ? polynomial(pair, x - whole, narrow, COUNT_OF(narrow))
                                 : polynomial(pair, x - whole, wide, COUNT_OF(wide)),
                 (int)whole);
}

static double log_1_plus(const struct pair *pair, double z)
{
    static const double narrow[] = {LOG1P_TERMS_F32}, wide[] = {LOG1P_TERMS_F64};
    const double x = plus(pair, z, -1);
    return times(pair, z,
                 is_narrow(pair) ? polynomial(pair, x, narrow, COUNT_OF(narrow))
                                 : polynomial(pair, x, wide, COUNT_OF(wide)));
}

/* Before its first sample a series is 0. One without values is ERP's level throughout. */
static double sample(const struct pair *pair, struct moment series, int64_t channel, int64_t time)
{
    if (!series.values)
        return pair->metric->parameters.level;
    return time < 0
               ? 0
               : sample_at(pair->metric->precision, series.values, channel * series.length + time);
}

static double distance(const struct pair *pair, struct moment a, int64_t i, struct moment b,
                       int64_t j, bool is_squared)
{
    double sum = 0, difference = 0;
    for (int64_t c = 0; c < pair->channels; c++) {
        difference = plus(pair, sample(pair, a, c, i), -sample(pair, b, c, j));
        sum = fused(pair, difference, difference, sum);
    }
    return is_squared ? sum : pair->channels == 1 ? fabs(difference) : rounded(pair, sqrt(sum));
}

/* What it costs to step over a sample alone, for the edit distances other than MSM. */
static double deletion(const struct pair *pair, struct moment series, int64_t time)
{
    const struct metric_parameters *with = &pair->metric->parameters;
    if (pair->id == RECURRENCE_ERP)
        return distance(pair, series, time, (struct moment){0}, 0, with->squares_cost);
    if (pair->id == RECURRENCE_TWE)
        return plus(pair, distance(pair, series, time, series, time - 1, with->squares_cost),
                    with->nu + with->penalty);
    return 1;
}

static double border(const struct pair *pair, double before, struct moment series, int64_t time)
{
    const bool is_open =
        pair->id == RECURRENCE_ERP || pair->id == RECURRENCE_LCSS || pair->id == RECURRENCE_EDR;
    return is_open ? plus(pair, before, deletion(pair, series, time)) : INFINITY;
}

static double split_or_merge(const struct pair *pair, double value, double a, double b)
{
    const double outside =
        fmax(0, fmax(plus(pair, fmin(a, b), -value), plus(pair, value, -fmax(a, b))));
    return plus(pair, pair->metric->parameters.c, outside);
}

static double soft_cell(const struct pair *pair, double square, double d, double u, double l)
{
    const double gamma = pair->metric->parameters.gamma, lowest = least(d, u, l);
    const double others[] = {d == lowest ? u : d, d == lowest || u == lowest ? l : u};
    double sum = 0;
    for (int k = 0; k < 2; k++)
        sum = plus(pair, sum,
                   two_to_the(pair, times(pair, plus(pair, lowest, -others[k]), M_LOG2E / gamma)));
    return fused(pair, -gamma, log_1_plus(pair, sum), plus(pair, lowest, square));
}

/* What the diagonal step into (i, j) costs, for the edit distances other than MSM. */
static double match(const struct pair *pair, int64_t i, int64_t j)
{
    const struct metric_parameters *with = &pair->metric->parameters;
    const double apart = distance(pair, pair->x, i, pair->y, j, with->squares_cost);
    if (pair->id == RECURRENCE_LCSS)
        return apart <= pair->eps ? 0 : 2;
    if (pair->id == RECURRENCE_EDR)
        return apart < pair->eps ? 0 : 1;
    if (pair->id == RECURRENCE_ERP)
        return apart;
    const double before = distance(pair, pair->x, i - 1, pair->y, j - 1, with->squares_cost);
    return plus(pair, plus(pair, apart, before), times(pair, 2 * with->nu, (double)llabs(i - j)));
}

_Static_assert(RECURRENCES == RECURRENCE_SOFT_DTW + 1, "`cell` needs a version of each recurrence");

/* d, u and l are the costs of the cells on the diagonal, above and to the left. */
static double cell(const struct pair *pair, int64_t i, int64_t j, double d, double u, double l)
{
    const struct metric_parameters *with = &pair->metric->parameters;
    const struct moment x = pair->x, y = pair->y;
    switch (pair->id) {
    case RECURRENCE_DTW:
        return plus(pair, least(d, u, l), distance(pair, x, i, y, j, true));
    case RECURRENCE_WDTW: {
        const double halves = (double)(max64(x.length, y.length) - 2 * llabs(i - j));
        const double power = two_to_the(pair, times(pair, halves, with->steepness * M_LOG2E / 2));
        return fused(pair, distance(pair, x, i, y, j, true), 1 / plus(pair, 1, power),
                     least(d, u, l));
    }
    case RECURRENCE_ADTW:
        return plus(pair, least(d, plus(pair, u, with->penalty), plus(pair, l, with->penalty)),
                    distance(pair, x, i, y, j, true));
    case RECURRENCE_MSM: {
        const double a = sample(pair, x, 0, i), b = sample(pair, y, 0, j);
        return least(plus(pair, d, fabs(plus(pair, a, -b))),
                     plus(pair, u, split_or_merge(pair, a, sample(pair, x, 0, i - 1), b)),
                     plus(pair, l, split_or_merge(pair, b, sample(pair, y, 0, j - 1), a)));
    }
    case RECURRENCE_SOFT_DTW:
        return soft_cell(pair, distance(pair, x, i, y, j, true), d, u, l);
    default:
        return least(plus(pair, d, match(pair, i, j)), plus(pair, u, deletion(pair, x, i)),
                     plus(pair, l, deletion(pair, y, j)));
    }
}

/* Whether the step (i, j) from a corner has a gradient within the parallelogram's. */
static bool is_in_cone(const struct pair *pair, int64_t i, int64_t j)
{
    const int64_t down = i * pair->y.length, across = j * pair->x.length,
                  slope = pair->metric->slope;
    return SLOPE_UNIT * across <= slope * down && SLOPE_UNIT * down <= slope * across;
}

static bool is_allowed(const struct pair *pair, int64_t i, int64_t j)
{
    const int64_t n = pair->x.length, m = pair->y.length;
    const struct band band = metric_band(pair->metric, n, m);
    if (!pair->metric->slope)
        return j - i >= band.low && j - i <= band.high;
    return (is_in_cone(pair, i, j) && is_in_cone(pair, n - 1 - i, m - 1 - j)) ||
           2 * llabs(j * (n - 1) - i * (m - 1)) <= max64(n, m) - 1;
}

double reference_elastic_cell(const struct metric *metric, struct moment x, struct moment y,
                              int64_t channels, double diagonal, double up, double left)
{
    const struct pair pair = {metric, metric_traits(metric)->recurrence, x, y, channels, 0};
    return is_allowed(&pair, x.time, y.time) ? cell(&pair, x.time, y.time, diagonal, up, left)
                                             : INFINITY;
}

static double last_cell(struct pair pair, struct moment x, struct moment y, double *row)
{
    pair.x = x;
    pair.y = y;
    for (int64_t j = 0; j < y.length; j++)
        row[j] = border(&pair, j ? row[j - 1] : 0, y, j);
    double first = 0; /* the left border */
    for (int64_t i = 0; i < x.length; i++) {
        double diagonal = first, left = first = border(&pair, first, x, i);
        for (int64_t j = 0; j < y.length; j++) {
            left = is_allowed(&pair, i, j) ? cell(&pair, i, j, diagonal, row[j], left) : INFINITY;
            diagonal = row[j];
            row[j] = left;
        }
    }
    return row[y.length - 1];
}

static double deviation(const struct pair *pair, struct moment series)
{
    const int64_t count = pair->channels * series.length;
    double mean = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        mean += sample(pair, series, 0, i);
    mean /= (double)count;
    for (int64_t i = 0; i < count; i++)
        squares += (sample(pair, series, 0, i) - mean) * (sample(pair, series, 0, i) - mean);
    return sqrt(squares / (double)count);
}

double reference_elastic(const struct metric *metric, struct moment x, struct moment y,
                         int64_t channels, double *row)
{
    struct pair pair = {metric, metric_traits(metric)->recurrence, .channels = channels};
    pair.eps = rounded(&pair, isnan(metric->parameters.eps)
                                  ? fmax(deviation(&pair, x), deviation(&pair, y)) / 4
                                  : metric->parameters.eps);
    const double cost = last_cell(pair, x, y, row);
    const double shorter = (double)min64(x.length, y.length),
                 longer = (double)max64(x.length, y.length);
    if (pair.id == RECURRENCE_LCSS) /* `cost` samples of the two are outside the subsequence */
        return rounded(&pair, (shorter - (shorter + longer - cost) / 2) / shorter);
    if (pair.id == RECURRENCE_EDR)
        return rounded(&pair, cost / longer);
    if (pair.id != RECURRENCE_SOFT_DTW)
        return cost;
    const double own = plus(&pair, last_cell(pair, x, x, row), last_cell(pair, y, y, row));
    return fmax(0, plus(&pair, cost, times(&pair, -0.5, own)));
}
