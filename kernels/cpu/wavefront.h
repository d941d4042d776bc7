/* wavefront.h - the SIMD kernel for few long pairs: all lanes work on one pair.
 *
 * A pair's columns are cut into strips. One thread may compute them all, or several threads may
 * take one each, every strip some rows behind the one to its left. wavefront.c is compiled once
 * for each instruction set and precision. */
#ifndef KERNELS_CPU_WAVEFRONT_H
#define KERNELS_CPU_WAVEFRONT_H
#include <stdatomic.h>
#include <stddef.h>

#include "core/metric.h"
#include "core/series.h"
#include "kernels/cpu/stopping.h"

/* How every pair of two sets is cut up. Sizes in bytes are multiples of SCRATCH_ALIGNMENT. */
struct wavefront_plan {
    int64_t lane_width, strip_width; /* columns */
    int64_t strips;                  /* of the longest training series */
    int64_t edge_rows;               /* a power of two, or at least the longest query's length */
    int64_t edge_mask;               /* row & edge_mask is the row's index in the edge */
    size_t scratch_bytes, edge_bytes;
    double overhead; /* the time for a lane's cell, where that in lanes.h takes 1 */
    int64_t threads; /* the most that one pair keeps busy */
};

struct wavefront_task {
    const struct wavefront_plan *plan;
    const struct metric *metric;
    const struct series_set *shard, *queries;
    int64_t query, member, path;
    struct range strips; /* those beyond the member's end are skipped */
    void *scratch;       /* the thread's own */
    void *edge;          /* the pair's own: the last column of each strip, for the next */
    /* For each strip, the rows of its edge that are complete; all 0 at first. NULL if one thread
     * takes every strip in turn. Otherwise every strip to the left must have been started. */
    _Atomic int64_t *progress;
    double *cost; /* the last strip sets it for path 0, and adds to it for later paths */
    struct stop_flag *stop;
};

struct wavefront_kernel {
    struct wavefront_plan (*plan)(const struct metric *, const struct shape *shard,
                                  const struct shape *queries, int threads);
    void (*run)(const struct wavefront_task *);
};

extern const struct wavefront_kernel wavefront_portable_f32, wavefront_portable_f64;
extern const struct wavefront_kernel wavefront_avx2_f32, wavefront_avx2_f64;
extern const struct wavefront_kernel wavefront_avx512_f32, wavefront_avx512_f64;

#endif
