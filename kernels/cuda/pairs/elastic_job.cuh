/* elastic_job.cuh - the arguments of the elastic kernels, and the pairs of each task. */
#ifndef KERNELS_CUDA_PAIRS_ELASTIC_JOB_CUH
#define KERNELS_CUDA_PAIRS_ELASTIC_JOB_CUH
#include "kernels/cuda/pairs/layout.cuh"
#include "kernels/metrics/elastic.h"

/* One series in device memory. Queries are packed in chunks of CHUNK_SAMPLES too. */
template <class T>
struct Samples {
    const T *end;
    int length, channel_stride, chunk_stride;

    __device__ Samples(const Packed<T> &set, int index, int stride, int channels)
        : end(set.values + set.series[index].end), length(set.series[index].length),
          channel_stride(stride), chunk_stride(stride * channels)
    {
    }

    __device__ __forceinline__ const T *at(int time) const
    {
        static_assert(CHUNK_SAMPLES == 4, "the shift and the mask");
        return end + int64_t((time - length) >> 2) * chunk_stride + ((time - length) & 3);
    }
};

template <class T>
struct ElasticJob {
    CostJob<T> pairs;
    cell_constants<T> constants;
    T margin; /* the factor from a limit to the threshold of a live cell */
    int slope;
    int training_stride; /* between channels of pairs.training */
    /* A number for each series, or null: its cost against itself, or its own eps. */
    const T *query_summaries, *training_summaries;
    /* A first pass makes those. It takes each of pairs.training alone, or only those that `subset`
     * lists, and writes to pairs.costs. */
    bool summarises;
    const int *subset;
};

/* A lane's pair in a task, which is a warp's group of training series against one query. The warps
 * of a block take neighbouring tasks. With all pairs, those share their training series in the
 * cache. */
struct ElasticPair {
    int query, member;
    bool is_own; /* or else it repeats the group's last pair */
};

template <class T>
__device__ __forceinline__ ElasticPair pair_of_task(const ElasticJob<T> &job, unsigned task,
                                                    unsigned queries, int pairs)
{
    const CostJob<T> &all = job.pairs;
    const int offset = lane_index() % pairs;
    if (all.chosen.members) {
        const unsigned first = all.chosen.tasks[task];
        const int query = int(first / all.training.count);
        const int last = all.chosen.counts[query] - 1 - int(first % all.training.count);
        return {query, all.chosen.members[first + min(offset, last)], offset <= last};
    }
    const int place = int(task / queries) * pairs + offset,
              nearest = min(place, all.training.count - 1);
    return {all.listed_queries ? all.listed_queries[task] : int(task % queries),
            job.subset ? job.subset[nearest] : nearest, place == nearest};
}

#endif
