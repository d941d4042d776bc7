/* screen.cuh - the screen: filling a block with lower bounds computed in half precision. */
#ifndef KERNELS_CUDA_PRUNE_SCREEN_CUH
#define KERNELS_CUDA_PRUNE_SCREEN_CUH
#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/pairs/planner.cuh"
#include "kernels/cuda/prune/half_range.cuh"
#include "kernels/cuda/prune/repack.cuh"
#include "kernels/cuda/prune/tensor_core.cuh"

/* Identifies a block's training series, so that their rounded copy can be used again. */
struct ColumnKey {
    int64_t shard;
    range columns, part;
};

class Screen
{
public:
    /* The screen uses half2 for one channel and one training length, and otherwise tensor cores. */
    static bool uses_half2(const PairBlock &block);

    static bool suits(const PairBlock &block);

    /* Whether tensor cores can screen the block with their running sums in half precision, which is
     * quicker and gives looser bounds. Where they cannot, `sums_in_halves` is ignored. */
    static bool suits_half_sums(const PairBlock &block);

    /* In the units of Plan::time, for one plane. */
    static int estimate_time(const PairBlock &block, double *time, error *err,
                             bool sums_in_halves = false);

    /* About the share of a cost by which a bound from tensor cores falls short, on data without
     * outliers. */
    static double least_loss(const PairBlock &block);

    /* Whether the block would gain from `has_square`. */
    static bool mirrors(const PairBlock &block, bool sums_in_halves = false);

    /* The device memory that one series of the block takes. */
    static int64_t series_bytes(const PairBlock &block);

    /* The arguments of one plane's kernels. Planes after the first add to the bounds. */
    template <class T>
    struct Work {
        const PairBlock &block;
        const HalfRange &range;
        ColumnKey key; /* with a shard of 0 if there are several planes */
        Source<T> queries, training;
        float *bounds; /* for doubles, of the scaled series, until `widen` has converted them */
        cudaStream_t stream;
        bool has_square; /* the first training series are the queries, and the metric symmetric */
        bool sums_in_halves = false;
    };

    template <class T>
    int start(const Work<T> &work, error *err);

    /* Call it with the last plane's work. */
    static int widen(const Work<double> &work, double *bounds, error *err);

private:
    template <class T>
    int start_half2(const Work<T> &work, error *err);
    template <class T>
    int start_tensor_cores(const Work<T> &work, error *err);

    DeviceBuffer a, b, query_norms, training_norms, edges, half2_costs, counter;
    Repacked repacked_queries, repacked_training;

    /* What `b` holds. */
    struct RoundedAs {
        ColumnKey key;
        const void *warpgroup_kernel;
        int64_t times; /* negative if the block is transposed */
    } rounded = {};
};

#endif
