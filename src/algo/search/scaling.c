#include "algo/search/scaling.h"

#include "core/quantile.h"
#include "core/samples.h"

struct scaling scaling_by_percentiles(double *values, int64_t count, double percentile)
{
    double low = quantile(values, count, percentile / 100);
    double high = quantile(values, count, 1 - percentile / 100);
    return scaling_of(quantile(values, count, 0.5), (high - low) / 2);
}

int scaling_check_raw(const struct source *source, double magnitude, struct error *err)
{
    if (magnitude <= samples_largest_safe(PRECISION_F64, (double)MAX_VALUES) &&
        (magnitude == 0 || magnitude >= samples_smallest_safe(PRECISION_F64)))
        return 0;
    return fail(err, ERR_INPUT,
                "%s: its largest value is %.2g, whose square is too %s to normalise by; rescale it",
                source->dataset.name, magnitude, magnitude > 1 ? "large" : "small");
}

int scaling_check(const struct search *self, const struct source *source, struct error *err)
{
    const struct shape *queries = source_shape(self->query_source);
    const enum precision precision = self->matching.metric.precision;
    const int64_t steps =
        queries->max_length + matching_reach(&self->matching, queries->max_length);
    const double limit = samples_largest_safe(
        precision, metric_terms(&self->matching.metric, queries->channels, steps, 0));
    if (source->magnitude <= limit)
        return 0;
    return fail(err, ERR_INPUT,
                "%s: has values beyond %.2g, whose summed squares could overflow %s; %s",
                source->dataset.name, limit, precision_names[precision],
                precision == PRECISION_F32 ? "use --precision f64" : "rescale it");
}
