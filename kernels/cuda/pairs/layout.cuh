/* layout.cuh - how series lie in device memory, and the arguments of the kernels that compare them.
 *
 * Series are aligned at their ends and cut into chunks of a few samples, with padding in front (see
 * PADDING_F32). A chunk is [channel][member][sample]. The chunks of training series interleave a
 * bundle of BUNDLE members, so that neighbouring lanes read one cache line; a query's chunks have
 * one member. With a path for each channel, each channel is a separate plane with this layout. */
#ifndef KERNELS_CUDA_PAIRS_LAYOUT_CUH
#define KERNELS_CUDA_PAIRS_LAYOUT_CUH
#include "kernels/cuda/common/arithmetic.cuh"
#include "kernels/cuda/common/progress.cuh"
#include "kernels/cuda/common/warp.cuh"

extern "C" {
#include "core/topk.h"
}

constexpr int BUNDLE = 8;
constexpr int CHUNK_SAMPLES = 4; /* samples of one member in a training chunk */
constexpr int CHANNEL_STRIDE = BUNDLE * CHUNK_SAMPLES;
/* A bundle has a multiple of this many chunks, and the shard starts with this many chunks of
 * padding. */
constexpr int CHUNK_GROUP = 2;

struct Series {
    int64_t end; /* offset that its first sample would have in the chunk after its last */
    int64_t id;
    int length;
    int fold;
};

/* Whether series of these folds may be neighbours; see struct batch. */
__device__ __forceinline__ bool folds_are_apart(int a, int b, int margin)
{
    return max(a - b, b - a) > margin;
}

template <class T>
struct Packed {
    const T *values;
    const Series *series;
    int count;
};

/* Counters of one round of pruning. */
struct Totals {
    unsigned tasks, pairs, abandoned;
    float spared_rows; /* rows that the narrow-band or elastic kernel skipped by abandoning */
};

/* The pairs of a block that survived their lower bounds, as prune/survivors.cuh lists them. */
template <class T>
struct Chosen {
    int *members; /* [query][training series]: the first `counts` of each row, ascending */
    int *counts;
    unsigned *tasks; /* for each warp's group of pairs, its first index in `members` */
    Totals *totals;
    T *row_limits;
    const T *column_limits; /* may be null */
    bool abandons;
    bool tightens; /* for k = 1: an exact cost lowers its row's limit at once */

    __device__ __forceinline__ T limit(int64_t row, int column) const
    {
        return column_limits ? fmax(row_limits[row], column_limits[column]) : row_limits[row];
    }
};

/* The arguments of every kernel that fills a block with costs. */
template <class T>
struct CostJob {
    Packed<T> training; /* by ascending length */
    Packed<T> queries;
    T *costs; /* [query][training series] */
    int channels;
    int radius;
    bool takes_roots, adds; /* store the cost's root; add to the stored value, for a later plane */
    T box_weight;           /* as in struct metric */
    Chosen<T> chosen;       /* if it has members, only those are computed */
    /* A trial, which estimates `spared_rows`. The narrow-band kernel then computes only a sample.
     */
    bool is_sampled;

    /* For the wavefront kernel. The narrow-band kernel uses listed_queries and tasks_taken too. */
    int stages; /* lanes that share a pair */
    int run;    /* queries that a warp takes at a time */
    /* If not null, the pairs are listed: this has the one query of each warp's group of training
     * series, and `costs` has one entry for each of those series. */
    const int *listed_queries;
    T *edges; /* the last column of a strip: edge_size numbers for each warp of the grid */
    int64_t edge_size;
    unsigned *tasks_taken;
};

/* The arguments of the kernel for few long pairs, warp_per_strip.cuh. */
template <class T>
struct StripJob {
    CostJob<T> pairs; /* its `edges` has edge_size numbers for each slot */
    int slots;        /* pairs that can be in progress at once */
    int strips;       /* of the longest training series */
    /* Zeroed before each launch: the number of tasks taken, and then `strips` counters of progress
     * for each slot. */
    Progress *counters;
};

template <class T>
__device__ __forceinline__ void store_cost(const CostJob<T> &job, int64_t index, T cost)
{
    if (job.box_weight > 0) /* subtract what rounding may have added to squares that underflow */
        cost =
            fmax(cost * job.box_weight - T(sizeof(T) == sizeof(float) ? FLT_MIN : DBL_MIN), T(0));
    if (job.takes_roots)
        cost = sqrt(cost);
    if (job.chosen.members)
        cost = -cost;
    job.costs[index] = job.adds ? job.costs[index] + cost : cost;
}

#endif
