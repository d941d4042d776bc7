/* elastic_wavefront.cuh - the kernel for any recurrence of core/recurrence.h, in any constraint. */
#ifndef KERNELS_CUDA_PAIRS_ELASTIC_WAVEFRONT_CUH
#define KERNELS_CUDA_PAIRS_ELASTIC_WAVEFRONT_CUH
#include "kernels/cuda/pairs/elastic_lane.cuh"

constexpr int ELASTIC_THREADS = 128;

/* A quarter of each series' standard deviation, over all its channels. */
template <class T>
__global__ void __launch_bounds__(ELASTIC_THREADS) summarise_eps(const ElasticJob<T> job)
{
    const CostJob<T> &all = job.pairs;
    for (int64_t place = int64_t(blockIdx.x) * ELASTIC_THREADS + threadIdx.x;
         place < all.training.count; place += int64_t(gridDim.x) * ELASTIC_THREADS) {
        const int own = job.subset ? job.subset[place] : int(place);
        const Samples<T> series(all.training, own, job.training_stride, all.channels);
        const auto mean_of = [&](auto term) {
            double sum = 0;
            for (int64_t c = 0; c < all.channels; c++)
                for (int t = 0; t < series.length; t++)
                    sum += term(double(series.at(t)[c * series.channel_stride]));
            return sum / (double(all.channels) * series.length);
        };
        const double mean = mean_of([](double x) { return x; });
        all.costs[own] = T(sqrt(mean_of([&](double x) { return (x - mean) * (x - mean); })) / 4);
    }
}

/* Of all lanes of the warp, those below `pairs` stand for a pair each, and a pair that was not
 * abandoned has its cost in one. */
__device__ __forceinline__ void count_abandoned(Totals *totals, int pairs, bool is_own,
                                                bool has_cost)
{
    const unsigned count = __popc(__ballot_sync(ALL_LANES, is_own && lane_index() < pairs)) -
                           __popc(__ballot_sync(ALL_LANES, has_cost));
    if (lane_index() == 0)
        atomicAdd(&totals->abandoned, count);
}

/* All lanes of the warp call this. With `is_alone`, the training series meets itself. An abandoned
 * pair keeps its bound. */
template <class T, recurrence ID, int K, bool IS_MASKED, bool HAS_CHANNELS>
__device__ __forceinline__ void compute_elastic_pair(const ElasticJob<T> &job, ElasticPair pair,
                                                     int pairs, bool is_alone, T *edges)
{
    const CostJob<T> &all = job.pairs;
    const int lane = lane_index(), channels = HAS_CHANNELS ? all.channels : 1;
    const auto [query, member, is_own] = pair;
    const Samples<T> y(all.training, member, is_alone ? job.training_stride : CHANNEL_STRIDE,
                       channels);
    const Samples<T> x = is_alone ? y : Samples<T>(all.queries, query, CHUNK_SAMPLES, channels);
    cell_constants<T> constants = job.constants;
    if (ID == RECURRENCE_EDR && job.query_summaries)
        constants.eps = fmax(job.query_summaries[query], job.training_summaries[member]);
    if (compares_squares(ID, HAS_CHANNELS))
        constants.eps = squared_eps(ID, constants.eps);
    const count_scale scale = count_scale_of(ID, x.length, y.length);
    const T limit = all.chosen.abandons ? elastic_limit(all.chosen.limit(query, member),
                                                        T(scale.offset), T(scale.divisor))
                                        : T(INFINITY);
    T cost = 0;
    const bool has_cost =
        ElasticLane<T, ID, K, IS_MASKED, HAS_CHANNELS>(job, x, y, constants, limit * job.margin)
            .sweep(lane / pairs, pairs, edges + lane % pairs, &cost) &&
        is_own && cost <= limit;
    if (all.chosen.abandons)
        count_abandoned(all.chosen.totals, pairs, is_own, has_cost);
    if (!has_cost)
        return;
    cost = (cost - T(scale.offset)) / T(scale.divisor);
    if (recurrence_needs_any(ID, NEEDS_SELF_COSTS) && !is_alone)
        cost = elastic_divergence(cost, job.query_summaries[query], job.training_summaries[member]);
    store_cost(all, (all.listed_queries ? 0 : int64_t(query) * all.training.count) + member, cost);
}

template <class T, recurrence ID, int K, bool IS_MASKED, bool HAS_CHANNELS>
__global__ void __launch_bounds__(ELASTIC_THREADS, K > 16 || HAS_CHANNELS ? 3 : 4)
    elastic_wavefront(const ElasticJob<T> job)
{
    constexpr int WARPS = ELASTIC_THREADS / WARP;
    const CostJob<T> &all = job.pairs;
    const int pairs = WARP / all.stages;
    const bool is_alone = recurrence_needs_any(ID, NEEDS_SELF_COSTS) && job.summarises;
    const unsigned queries = all.listed_queries || is_alone ? 1 : all.queries.count;
    const unsigned tasks = all.chosen.members
                               ? all.chosen.totals->tasks
                               : queries * ((all.training.count + pairs - 1) / pairs);
    /* The shuffle tells the compiler that a warp's control flow is uniform. */
    const unsigned warp = __shfl_sync(ALL_LANES, blockIdx.x * WARPS + threadIdx.x / WARP, 0);
    for (unsigned task = warp; task < tasks; task += gridDim.x * WARPS)
        compute_elastic_pair<T, ID, K, IS_MASKED, HAS_CHANNELS>(
            job, pair_of_task(job, task, queries, pairs), pairs, is_alone,
            all.edges + warp * all.edge_size);
}

#endif
