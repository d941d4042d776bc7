/* survivors.cuh - picking the pairs of a block that must be computed exactly.
 *
 * The block holds a lower bound for each pair. An exact cost replaces it, with its sign set. */
#ifndef KERNELS_CUDA_PRUNE_SURVIVORS_CUH
#define KERNELS_CUDA_PRUNE_SURVIVORS_CUH
#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/pairs/layout.cuh"

constexpr int CHOOSE_THREADS = 128;

/* Arguments of set_limits, which lowers each series' given limit to the k-th entry of its list. */
template <class T>
struct LimitJob {
    const T *given;
    const neighbor *lists; /* [series][k]; null if there are fewer than k candidates */
    int k, count;
    bool keeps_ties; /* admit all ties with the k-th; among guesses there could be far too many */
    T *limits;
    int64_t *last_ids; /* for each series, the highest id that is admitted at exactly its limit */
};

template <class T>
__global__ void __launch_bounds__(CHOOSE_THREADS) set_limits(const LimitJob<T> job)
{
    const int64_t i = int64_t(blockIdx.x) * CHOOSE_THREADS + threadIdx.x;
    if (i >= job.count)
        return;
    const neighbor *kth = job.lists ? &job.lists[(i + 1) * job.k - 1] : nullptr;
    const bool is_lower = kth && T(kth->cost) <= job.given[i];
    job.limits[i] = is_lower ? T(kth->cost) : job.given[i];
    job.last_ids[i] = is_lower && !job.keeps_ties ? kth->id : INT64_MAX;
}

template <class T>
struct ZeroJob {
    T *costs;
    int64_t count;
};

/* Gives the bound 0 to each pair that has no exact cost yet. */
template <class T>
__global__ void __launch_bounds__(CHOOSE_THREADS) zero_bounds(const ZeroJob<T> job)
{
    const int64_t i = int64_t(blockIdx.x) * CHOOSE_THREADS + threadIdx.x;
    if (i < job.count && !signbit(job.costs[i]))
        job.costs[i] = 0;
}

template <class T>
struct ChooseJob {
    const T *costs;
    const Series *queries, *training;
    int query_count, training_count;
    int fold_margin, group_size;
    Chosen<T> chosen;
    const int64_t *last_ids; /* of the rows, then of the columns */

    __device__ bool admits(int64_t row, int column, T bound) const
    {
        const auto within = [&](T limit, int64_t series, int64_t other) {
            return bound < limit || (bound == limit && other <= last_ids[series]);
        };
        return within(chosen.row_limits[row], row, training[column].id) ||
               (chosen.column_limits &&
                within(chosen.column_limits[column], query_count + column, queries[row].id));
    }
};

/* A warp lists the pairs of one row whose bound is within the limit of either series. */
template <class T>
__global__ void __launch_bounds__(CHOOSE_THREADS) choose_pairs(const ChooseJob<T> job)
{
    constexpr int LOADS = 8; /* in flight together */
    const int64_t row = (int64_t(blockIdx.x) * CHOOSE_THREADS + threadIdx.x) / WARP;
    if (row >= job.query_count)
        return;
    const Chosen<T> &chosen = job.chosen;
    const T *costs = job.costs + row * job.training_count;
    int *members = chosen.members + row * job.training_count;
    const int lane = lane_index(), fold = job.queries[row].fold;
    int count = 0;
    for (int base = 0; base < job.training_count; base += LOADS * WARP) {
        bool is_near[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int column = min(base + i * WARP + lane, job.training_count - 1);
            const T bound = costs[column];
            const T limit = chosen.limit(row, column);
            is_near[i] = !signbit(bound) && bound <= limit;
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int column = base + i * WARP + lane;
            const bool matters =
                is_near[i] && column < job.training_count &&
                folds_are_apart(job.training[column].fold, fold, job.fold_margin) &&
                job.admits(row, column, costs[column]);
            const unsigned votes = __ballot_sync(ALL_LANES, matters);
            if (matters)
                members[count + __popc(votes & ((1U << lane) - 1))] = column;
            count += int(__popc(votes));
        }
    }
    const unsigned groups = (count + job.group_size - 1) / job.group_size;
    unsigned first = 0;
    if (lane == 0) {
        chosen.counts[row] = count;
        atomicAdd(&chosen.totals->pairs, unsigned(count));
        first = atomicAdd(&chosen.totals->tasks, groups);
    }
    first = __shfl_sync(ALL_LANES, first, 0);
    for (unsigned group = lane; group < groups; group += WARP)
        chosen.tasks[first + group] = unsigned(row * job.training_count) + group * job.group_size;
}

template <class T>
int start_choosing(const ChooseJob<T> &job, cudaStream_t stream, error *err)
{
    return launch(choose_pairs<T>, ceil_div(job.query_count, CHOOSE_THREADS / WARP), CHOOSE_THREADS,
                  stream, job, err);
}

#endif
