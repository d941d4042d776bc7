/* screen.cuh - the screen: filling a block with lower bounds computed in half precision. */
#ifndef KERNELS_CUDA_PRUNE_SCREEN_CUH
#define KERNELS_CUDA_PRUNE_SCREEN_CUH
#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/prune/half_range.cuh"
#include "kernels/cuda/prune/repack.cuh"
#include "kernels/cuda/prune/screen_plan.cuh"
#include "kernels/cuda/prune/tensor_core.cuh"

/* Identifies a block's training series, so that their rounded copy can be used again. */
struct ColumnKey {
    int64_t shard;
    range columns, part;
};

/* A block's series on the device, as either screen reads them. */
template <class T>
struct ScreenInput {
    const PairBlock &block;
    const HalfRange &range;
    ColumnKey key; /* with a shard of 0 if there are several planes */
    Source<T> queries, training;
    cudaStream_t stream;
};

/* Whether two keys name the same training series. */
inline bool same_columns(const ColumnKey &a, const ColumnKey &b)
{
    return a.shard != 0 && memcmp(&a, &b, sizeof a) == 0;
}

class Screen
{
public:
    /* Fills `bounds` for one plane; planes after the first add to them. For doubles they are bounds
     * of the scaled series. `has_square` says that the first training series are the queries and
     * the metric is symmetric, and needs a plan that mirrors. */
    template <class T>
    int start(const ScreenInput<T> &input, const ScreenPlan &plan, bool has_square, float *bounds,
              error *err);

    /* After the last plane, converts the bounds of the scaled series. */
    static int widen(const ScreenInput<double> &input, const float *scaled, double *bounds,
                     error *err);

private:
    template <class T>
    int start_half2(const ScreenInput<T> &input, const ScreenPlan &plan, float *bounds, error *err);
    template <class T>
    int start_tensor_cores(const ScreenInput<T> &input, const ScreenPlan &plan, bool has_square,
                           float *bounds, error *err);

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
