/* lanes_task.h - the arguments of one call of the SIMD kernel in lanes.h. */
#ifndef KERNELS_CPU_LANES_TASK_H
#define KERNELS_CPU_LANES_TASK_H
#include <stdint.h>

#include "core/metric.h"
#include "core/series.h"
#include "kernels/cpu/stopping.h"

enum { MAX_LANES = 16, SCRATCH_ALIGNMENT = 64 };

struct lanes_task {
    const struct metric *metric;
    const struct series_set *shard, *queries;
    int64_t members[MAX_LANES]; /* the shard's series in each lane, by ascending length */
    struct range run;           /* the queries */
    double *costs;              /* out: costs[(query - run.begin) * cost_stride + lane] */
    int64_t cost_stride;
    void *scratch;
    struct stop_flag *stop;
    /* With `abandons`, a cost above `limit` may come back infinite. That needs a single query and a
     * single path. */
    bool abandons;
    double limit;
    /* The elastic kernel also takes these, if row_limits is not NULL: a limit for each query of
     * the run and one for each lane. A cost above both may come back infinite. That needs a single
     * path, and a metric whose cost never falls. */
    const double *row_limits;
    double column_limits[MAX_LANES];
};

#endif
