/* The definition in core/metric.h, written down plainly. It shares no code with kernels/metrics. */
#include "kernels/reference/reference.h"

#include <math.h>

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
            left = reference_cell(metric->precision, best, a, b, channels);
            row[b.time] = left;
            diagonal = up;
        }
    }
    return row[b.length - 1];
}

struct moment reference_channels(const struct metric *metric, const struct series_set *set,
                                 int64_t index, int64_t path, void *room)
{
    const int64_t length = shape_length(&set->shape, index);
    const int64_t channels = set->shape.channels / metric_paths(metric, set->shape.channels);
    const char *values = (const char *)series_values(set, index) +
                         (size_t)(path * channels * length) * precision_size(set->precision);
    if (!metric_traits(metric)->takes_derivative)
        return (struct moment){values, length, 0};
    for (int64_t i = 0, made = 0; i < channels * length; i++) {
        if (i % length == 0 || i % length == length - 1)
            continue;
        const double before = series_sample(set, values, i - 1);
        const double rise = series_sample(set, values, i) - before;
        const double mean_rise = (series_sample(set, values, i + 1) - before) / 2;
        sample_store(set->precision, room, made++, (rise + mean_rise) / 2);
    }
    return (struct moment){room, length - 2, 0};
}

int64_t reference_room(const struct shape *queries, const struct shape *members)
{
    return (1 + 2 * queries->channels) * max64(queries->max_length, members->max_length);
}

double reference_pair(const struct metric *metric, const struct series_set *queries, int64_t query,
                      const struct series_set *members, int64_t member, double *room)
{
    const int64_t channels = queries->shape.channels, paths = metric_paths(metric, channels);
    const int64_t longest =
        max64(shape_length(&queries->shape, query), shape_length(&members->shape, member));
    const struct metric rest = metric_after_derivative(metric);
    double total = 0;
    for (int64_t c = 0; c < paths; c++) {
        const struct moment a = reference_channels(metric, queries, query, c, room + longest);
        const struct moment b =
            reference_channels(metric, members, member, c, room + (1 + channels) * longest);
        const double cost = metric_uses_elastic_kernel(&rest)
                                ? reference_elastic(metric, a, b, channels / paths, room)
                                : path_cost(metric, a, b, channels / paths, room);
        if (metric->precision == PRECISION_F32)
            total = (float)total + (metric->sum_roots ? sqrtf((float)cost) : (float)cost);
        else
            total += metric->sum_roots ? sqrt(cost) : cost;
    }
    return total;
}
