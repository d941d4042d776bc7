/* aligner.cuh - runs the batches of kernels/aligner.h on the GPU. */
#ifndef KERNELS_CUDA_ALIGN_ALIGNER_CUH
#define KERNELS_CUDA_ALIGN_ALIGNER_CUH
#include "kernels/cuda/common/uploader.cuh"
#include "kernels/cuda/common/work_scale.cuh"
#include "kernels/cuda/pairs/shard.cuh"

extern "C" {
#include "kernels/aligner.h"
}

struct AlignRequest {
    const align_batch *batch;
    const metric *measure;
    const DeviceShard *shard;
    Uploader *uploader;
    cudaStream_t stream;
    int threads;
    WorkScale scale;
};

template <class T>
struct AlignJob;

/* It keeps its buffers, so that a call with the same members copies only the centres in and their
 * sums out. */
class Aligner
{
public:
    /* Waits for the stream. */
    int align(const AlignRequest &request, error *err);

private:
    template <class T>
    int align_as(const AlignRequest &request, error *err);
    int send_members(const AlignRequest &request, error *err);
    template <class T>
    int send_centers(const AlignRequest &request, AlignJob<T> *job, error *err);
    template <class T>
    int start_tasks(const AlignRequest &request, AlignJob<T> job, error *err);

    int64_t task_count = 0;
    DeviceBuffer members, tasks, centers, scratch, results;
    PinnedBuffer host_centers, host_results;
};

#endif
