/* half_range.cuh - the shift and scale that every screen applies before it rounds to halves. */
#ifndef KERNELS_CUDA_PRUNE_HALF_RANGE_CUH
#define KERNELS_CUDA_PRUNE_HALF_RANGE_CUH
#include "kernels/cuda/common/runtime.cuh"

extern "C" {
#include "src/core/metric.h"
}

/* How a shard's samples, and its queries', are brought into the range of half precision. */
struct HalfRange {
    DeviceBuffer centres; /* for each channel, in the shard's precision */
    double scale = 1;     /* a power of two */
    int64_t shards = 0;   /* shards measured so far; identifies the current one */

    int measure(const series_set *shard, const metric *how, cudaStream_t stream, error *err);
};

#endif
