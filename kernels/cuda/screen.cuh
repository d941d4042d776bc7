/* screen.cuh - filling a block with lower bounds from half precision. Only for float. */
#ifndef KERNELS_CUDA_SCREEN_CUH
#define KERNELS_CUDA_SCREEN_CUH
#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/rearrange.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/tensor_core.cuh"

/* How a shard's samples, and its queries', are brought into the range of half precision. */
struct HalfRange {
    DeviceBuffer centres;
    float scale = 1;
    int64_t shards = 0; /* measured so far */

    int measure(const series_set *shard, const metric *how, cudaStream_t stream, error *err);
};

/* Which of a shard's series a block has. */
struct ColumnKey {
    int64_t shard;
    range columns, part;
};

class Screen
{
public:
    /* Two halves at a time for one channel and one training length; otherwise tensor cores. */
    static bool uses_twins(const Block &block);

    static bool suits(const Block &block);

    /* In the units of Plan::time, for one plane. */
    static int estimate_time(const Block &block, double *time, error *err);

    /* About the share of a cost that a bound from tensor cores falls short by, on kind data. */
    static double least_loss(const Block &block);

    /* The device memory that one series of the block takes. */
    static int64_t series_bytes(const Block &block);

    /* What a plane's kernels are queued with. Later planes add to the bounds. */
    struct Work {
        const Block &block;
        const HalfRange &range;
        ColumnKey key; /* with a shard of 0 if there are several planes */
        Source<float> queries, training;
        float *bounds;
        cudaStream_t stream;
    };

    int start(const Work &work, error *err);

private:
    int start_twins(const Work &work, error *err);
    int start_tensor_cores(const Work &work, error *err);

    DeviceBuffer a, b, query_slacks, training_slacks, edges, twin_costs, counter;
    Tiled tiled_queries, tiled_training;
    ColumnKey rounded = {}; /* what `b` holds */
    int64_t rounded_times = 0;
};

#endif
