/* What every back end does with a batch, and its checks against the table of metrics. */
#include "kernels/backend.h"

void batch_clear(const struct batch *batch)
{
    if (batch->lists)
        topk_clear(batch->lists, batch->queries->shape.count * batch->k);
    if (batch->reverse_lists)
        topk_clear(batch->reverse_lists, range_size(batch->columns) * batch->k);
    for (int64_t q = 0; batch->candidates && q < batch->queries->shape.count; q++)
        batch->candidates->counts[q] = 0;
}

bool batch_may_prune(const struct batch *batch, const struct engine *engine)
{
    enum { COLUMNS_FOR_EACH_KEPT = 8 };
    const struct metric_traits *traits = metric_traits(&engine->metric);
    const bool has_bound =
        traits->has_box_bound || traits->has_projection_bound || traits->has_screen_bound;
    const bool abandons =
        batch->lists && !batch->costs &&
        metric_abandons_without_bounds(&engine->metric, batch->queries->shape.channels);
    const enum pruning pruning = has_bound || abandons ? engine->pruning : PRUNING_NONE;
    if (pruning == PRUNING_NONE || batch->costs)
        return pruning != PRUNING_NONE && batch->wants_bounds;
    return (batch->lists || batch->candidates) &&
           (pruning != PRUNING_AUTO ||
            batch->k <= range_size(batch->columns) / COLUMNS_FOR_EACH_KEPT);
}

int engine_check_metric(const struct engine *engine, const struct metric *metric, struct error *err)
{
    const struct metric_traits *traits = metric_traits(metric);
    if (traits->recurrence == RECURRENCE_NONE)
        return fail(err, ERR_USAGE, "no back end computes --metric %s; choose another",
                    traits->name);
    const char *obstacle = !traits->is_never_negative ? "its costs may be negative"
                           : traits->takes_derivative ? "it takes no derivatives"
                                                      : NULL;
    if (obstacle && engine->backend->is_tuned)
        return fail(err, ERR_USAGE,
                    "the %s back end cannot compute --metric %s, since %s; use --backend reference",
                    engine->backend->name, traits->name, obstacle);
    return 0;
}

int engine_check_matching(const struct engine *engine, const struct matching *matching,
                          struct error *err)
{
    const struct metric_traits *traits = metric_traits(&matching->metric);
    if (!matching->windows && !(traits->allows_free_ends && traits->recurrence == RECURRENCE_DTW))
        return fail(err, ERR_USAGE, "--metric %s has no free ends; search with --method window",
                    traits->name);
    const struct metric rest = metric_after_derivative(&matching->metric);
    return engine_check_metric(engine, &rest, err);
}
