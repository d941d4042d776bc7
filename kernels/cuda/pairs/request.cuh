/* request.cuh - one call of the back end: a batch with its columns, or a list of pairs. */
#ifndef KERNELS_CUDA_PAIRS_REQUEST_CUH
#define KERNELS_CUDA_PAIRS_REQUEST_CUH
#include "kernels/cuda/pairs/shard.cuh"

extern "C" {
#include "kernels/backend.h"
}

struct Request {
    const DeviceShard *shard;
    const batch *dense;
    const pair_list *listed;
    Uploader *uploader;
    int threads;
    SortedSet queries, columns;

    range pairs_of(int64_t position) const
    {
        const int64_t query = queries.index(position);
        return {listed->starts[query], listed->starts[query + 1]};
    }

    /* Without folds, the entries below get two that differ by more than this. */
    int fold_margin() const { return dense->query_folds ? dense->fold_margin : 0; }

    Series query_entry(int64_t position, int64_t end) const
    {
        const int32_t *folds = dense ? dense->query_folds : nullptr;
        return {end, queries.id(position), int(queries.length(position)),
                folds ? folds[queries.index(position)] : -2};
    }

    Series column_entry(int64_t position) const
    {
        const int64_t index = columns.index(position);
        return shard->entry(index, dense->shard_folds ? dense->shard_folds[index] : -1);
    }
};

#endif
