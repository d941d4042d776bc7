/* aligner.h - a back end's interface for averaging: it finds the warping path from each of some
 * series, the members, to its centre, and adds up the samples that meet each sample of the centre.
 *
 * A member's samples are the rows of the cost matrix, and the centre's are the columns. The cells
 * are those that give the pair's cost, in the metric's precision. Going back from the last cell, a
 * path takes the diagonal step if that is as good as any, or else the step back in the member if
 * that is, or else the step back in the centre. DTW's own kernels compare the three predecessors
 * for that, and the elastic ones the cell's cost by way of each.
 *
 * The member's samples that meet one sample of the centre are a run. A run is added up in the
 * metric's precision, from its last sample to its first, and is then one term of a sample_sum. With
 * a path for each channel, each channel has its own runs. */
#ifndef KERNELS_ALIGNER_H
#define KERNELS_ALIGNER_H
#include "core/derivative.h"
#include "core/exact_sum.h"
#include "core/metric.h"
#include "core/sample_sum.h"

struct align_batch {
    const struct series_set *centers; /* not empty; the shard's channels and precision */
    const int64_t *starts;            /* each centre's first index in `members`, and the total */
    const int64_t *members; /* indices in the shard; for each centre by ascending length */
    const bool *is_skipped; /* for each centre: its members are left out of this batch */
    /* `starts` and `members` hold what they did in the last call, and no shard was loaded since. */
    bool has_same_members;
    struct sum_scale scale;
    struct exact_sum *costs; /* added to: for each centre, the costs of its members */
    /* Added to: one for each value of the centres, in their order. If the metric takes derivatives,
     * those are what is added up, so a centre has DERIVATIVE_SHORTENS fewer sums in each channel.
     */
    struct sample_sum *sums;
};

/* The recurrences with any of these needs have no path; see path_obstacle. */
enum { NEEDS_WITHOUT_PATH = NEEDS_OPEN_BORDERS | NEEDS_SELF_COSTS };

/* The index in `sums` of a centre's first; `center` may equal their count. It is for the tuned
 * back ends, whose centres are derivatives already. */
static inline int64_t align_first_sum(const struct align_batch *batch, int64_t center)
{
    return shape_start(&batch->centers->shape, center) * batch->centers->shape.channels;
}

/* The most diagonals of the cost matrix that the bands of all pairs cover together. */
static inline int64_t align_band_width(const struct metric *metric, const struct shape *members,
                                       const struct shape *centers)
{
    return metric_band(metric, members->min_length, centers->max_length).high -
           metric_band(metric, members->max_length, centers->min_length).low + 1;
}

#endif
