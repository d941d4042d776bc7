/* scan_job.cuh - the arguments of the kernels that search a long signal.
 *
 * Each channel of the subject and of a query starts at a multiple of SCAN_ALIGNMENT values, and the
 * subject may be read SUBJECT_SLACK values past its end. In this folder a tile is always a run of
 * the subject's positions, as in core/matching.h. */
#ifndef KERNELS_CUDA_SEARCH_SCAN_JOB_CUH
#define KERNELS_CUDA_SEARCH_SCAN_JOB_CUH
#include "kernels/cuda/common/warp.cuh"
#include "kernels/metrics/dtw.h"

extern "C" {
#include "kernels/scanner.h"
}

constexpr int SCAN_THREADS = 128, SCAN_WARPS = SCAN_THREADS / WARP;
constexpr int SCAN_ALIGNMENT = 4, SUBJECT_SLACK = 2048;

inline int64_t aligned_length(int64_t length)
{
    return round_up(length, SCAN_ALIGNMENT);
}

inline int64_t subject_values(const recording &subject)
{
    return subject.channels * aligned_length(range_size(subject.held)) + SUBJECT_SLACK;
}

template <class T>
struct Query {
    int64_t offset; /* of its samples, and of its envelope */
    int length, stride, radius;
    T threshold;
    T margin, shrink, enough; /* see core/envelope.h */
};

template <class T>
struct alignas(16) EnvelopePoint {
    T low, high;
    int time;
};

template <class T>
struct ScanJob {
    const T *subject;
    int64_t origin, stride; /* the position of its first sample; from channel to channel */
    int channels;
    const T *samples;
    const Query<T> *queries;
    const stretch *stretches;
    int count;
    hit *hits;
    char *scratch; /* scratch_bytes for each warp of the grid */
    int64_t scratch_bytes;
    unsigned *counter; /* starts at zero */
    T stay, skip;

    __device__ const T *at(int64_t position) const { return subject + (position - origin); }
};

__device__ __forceinline__ int warp_index()
{
    return int(blockIdx.x * SCAN_WARPS + threadIdx.x / WARP);
}

/* The least cost met so far, and the first place that has it. */
template <class T>
struct Least {
    T cost = INFINITY;
    int place = 0;

    /* Places come in ascending order. */
    __device__ __forceinline__ void offer(T other, int where)
    {
        place = other < cost ? where : place;
        cost = other < cost ? other : cost;
    }

    /* Reduces over the warp, so that every lane has the least of all. */
    __device__ __forceinline__ void merge()
    {
#pragma unroll
        for (int distance = WARP / 2; distance > 0; distance /= 2) {
            const T other = __shfl_sync(ALL_LANES, cost, lane_index() ^ distance);
            const int where = __shfl_sync(ALL_LANES, place, lane_index() ^ distance);
            place = other < cost || (other == cost && where < place) ? where : place;
            cost = other < cost ? other : cost;
        }
    }
};

template <class T>
__device__ __forceinline__ hit hit_below(T threshold, T cost, int64_t position)
{
    return {cost <= threshold ? double(cost) : double(INFINITY), position};
}

#endif
