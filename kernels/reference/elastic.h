/* elastic.h - the reference back end's version of every recurrence. */
#ifndef KERNELS_REFERENCE_ELASTIC_H
#define KERNELS_REFERENCE_ELASTIC_H
#include "core/metric.h"

/* One sample of a series: the series' values and length, and the sample's time. */
struct moment {
    const void *values;
    int64_t length, time;
};

/* The cost of one path. `row` has room for the longer series' length. */
double reference_elastic(const struct metric *metric, struct moment x, struct moment y,
                         int64_t channels, double *row);

/* The cell of the two samples, from those on the diagonal, above and to the left; or infinity if
 * the constraint excludes it. For a metric that has a warping path. */
double reference_elastic_cell(const struct metric *metric, struct moment x, struct moment y,
                              int64_t channels, double diagonal, double up, double left);

#endif
