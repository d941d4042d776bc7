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

#endif
