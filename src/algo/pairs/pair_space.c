#include "algo/pairs/pair_space.h"

#include <math.h>

#include "run/reading_space.h"

static double bytes_of(const struct shape *shape, enum precision precision)
{
    return (double)shape_all_values(shape) * (double)precision_size(precision);
}

void pair_space_declare(struct context *context, const struct metric *metric,
                        const struct source *train, const struct source *queries)
{
    const struct shape *columns = source_shape(train), *rows = source_shape(queries);
    /* Pruning makes boxes of each series in up to three sizes, and each size has its scratch. */
    const bool has_boxes = context->resources.pruning != PRUNING_NONE &&
                           metric_traits(metric)->has_box_bound &&
                           !metric_is_diagonal(metric, columns, rows);
    const double copies = has_boxes ? 2 : 1, derived = metric_traits(metric)->takes_derivative;
    const double query =
        (double)(rows->channels * rows->max_length) * (double)precision_size(metric->precision);
    reading_space_declare(context, &train->dataset, false, &queries->dataset);
    /* A GPU needs no boxes on the host, but its next batch is read while it computes. */
    const struct backend *backend = context->resources.backend;
    const double batches = (!backend || backend == &backend_cuda ? 2 : copies) + derived;
    context_declare(
        context, WORK_QUERIES,
        (struct work_size){batches * query,
                           (copies + derived) * (bytes_of(rows, metric->precision) - query),
                           batches * BATCH_BYTES});
    const struct cpu_needs needs = cpu_needs_for(metric, columns, rows);
    const double scratch = copies * needs.thread_bytes;
    /* The shard's own allowance holds its boxes, unless a rotated copy takes that. */
    const double boxes = has_boxes && metric->rotate ? needs.box_bytes : 0;
    context_declare(context, WORK_SCRATCH,
                    (struct work_size){needs.cost_bytes + boxes + scratch,
                                       (context->work_space.threads - 1) * scratch,
                                       copies * CPU_SCRATCH_BYTES});
}

void pair_space_declare_bounds(struct context *context, int64_t series, int64_t columns)
{
    /* A pair's index and bound are kept at several depths of the bisection. */
    const double pair = 80, row = pair * (double)columns;
    context_declare(context, WORK_BOUNDS,
                    (struct work_size){row, (double)(series - 1) * row, pair * BOUNDED_PAIRS});
}
