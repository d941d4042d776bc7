/* elastic_wavefront.cuh - the kernel for any recurrence of core/recurrence.h, in any constraint.
 *
 * As in wavefront.cuh, `stages` lanes share a pair, each one step behind the lane to its left, and
 * longer series are swept in strips. But a step is a single row of K columns, and a lane sits out
 * the steps outside its pair's rows. So no cost depends on padding, and every pair has its own
 * borders, constraint and rows.
 *
 * Columns start up to three before a series' first sample, where its first chunk does. Those pass
 * the left border on. Columns after its last sample hold numbers that nothing reads. */
#ifndef KERNELS_CUDA_PAIRS_ELASTIC_WAVEFRONT_CUH
#define KERNELS_CUDA_PAIRS_ELASTIC_WAVEFRONT_CUH
#include "kernels/cuda/pairs/layout.cuh"
#include "kernels/metrics/elastic.h"

constexpr int ELASTIC_THREADS = 128;
constexpr int NO_ROW = -2 * WARP; /* above every row that a lane waits at */

/* Keeps a value in its register. The compiler would otherwise compute it again for every row. */
template <class T>
__device__ __forceinline__ T held(T value)
{
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == sizeof(float))
        asm volatile("" : "+f"(value));
#endif
    return value;
}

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
    int slope;
    int training_stride; /* between channels of pairs.training */
    /* A number for each series, or null: its cost against itself, or its own eps. */
    const T *query_summaries, *training_summaries;
    /* A first pass makes those. It takes each of pairs.training alone, or only those that `subset`
     * lists, and writes to pairs.costs. */
    bool summarises;
    const int *subset;
};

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

/* One lane's part of one pair. With HAS_CHANNELS, the columns are loaded again for every row. */
template <class T, recurrence ID, int K, bool IS_MASKED, bool HAS_CHANNELS>
struct ElasticLane {
    static_assert(K % CHUNK_SAMPLES == 0 && K <= 32, "whole chunks, and a bit for each column");

    const ElasticJob<T> &job;
    const Samples<T> rows, columns;
    const cell_constants<T> constants;
    const constraint allowed =
        constraint_of(job.pairs.radius, job.slope, rows.length, columns.length);

    int first = 0;    /* this lane's first column */
    T samples[K + 1]; /* one channel of the columns, from first - 1 on */
    T above[K], gaps[K], weights[K];
    T left = 0, corner = 0;
    T sample = 0, next_sample = 0; /* of the latest row and the next, if there is one channel */

    __device__ ElasticLane(const ElasticJob<T> &elastic_job, const Samples<T> &x,
                           const Samples<T> &y, const cell_constants<T> &own)
        : job(elastic_job), rows(x), columns(y), constants(own)
    {
    }

    __device__ __forceinline__ int channels() const
    {
        return HAS_CHANNELS ? job.pairs.channels : 1;
    }

    /* Before its first sample a series has PADDING. That matters only to the cost before the first
     * cell, which it makes 0. */
    __device__ __forceinline__ static T load(const Samples<T> &series, int time, int64_t channel)
    {
        return time < 0 ? PADDING<T>
                        : series.at(min(time, series.length - 1))[channel * series.channel_stride];
    }

    __device__ __forceinline__ void load_columns(int64_t channel)
    {
        samples[0] = load(columns, first - 1, channel);
#pragma unroll
        for (int k = 0; k < K; k += CHUNK_SAMPLES) {
            const T *source = columns.at(min(first + k, columns.length - CHUNK_SAMPLES));
            const auto chunk = load_vec<CHUNK_SAMPLES>(source + channel * columns.channel_stride);
#pragma unroll
            for (int i = 0; i < CHUNK_SAMPLES; i++)
                samples[1 + k + i] = chunk.at[i];
        }
    }

    /* Moves the weights on to the row in which this lane's first column has j - i = offset. */
    __device__ __forceinline__ void shift_weights(int offset)
    {
#pragma unroll
        for (int k = K - 1; k > 0; k--)
            weights[k] = weights[k - 1];
        weights[0] = elastic_weight(ID, T(offset), T(max(rows.length, columns.length)), &constants);
    }

    /* Prepares the columns from `column` on, for the rows from `top` on. */
    __device__ __forceinline__ void start_strip(int column, int top)
    {
        first = column;
#pragma unroll
        for (int k = 0; k < K; k++)
            above[k] = gaps[k] = weights[k] = 0;
        for (int c = 0; c < channels(); c++) {
            load_columns(c);
#pragma unroll
            for (int k = 0; k < K; k++)
                gaps[k] =
                    add_gap(ID, HAS_CHANNELS, samples[k + 1], samples[k], &constants, gaps[k]);
        }
#pragma unroll
        for (int k = 0; k < K; k++)
            gaps[k] = form_of(ID).gap == GAP_FIXED
                          ? constants.penalty
                          : held(finish_gap(ID, HAS_CHANNELS, &constants, gaps[k]));
#pragma unroll 4
        for (int k = recurrence_needs_any(ID, NEEDS_WEIGHT) ? K : 0; k > 0; k--)
            shift_weights(first + k - 1 - top);
        sample = load(rows, top - 1, 0);
        next_sample = load(rows, top, 0);
    }

    __device__ __forceinline__ void keep(int k, T cost)
    {
        left = above[k] = k < CHUNK_SAMPLES - 1 && first + k < 0 ? left : cost;
    }

    /* The top border, or a row whose cells in this strip are all outside the constraint. */
    __device__ __forceinline__ void start_row(int row)
    {
        corner = left = first <= 0 ? 0 : left;
#pragma unroll
        for (int k = 0; k < K; k++)
            keep(k, row < 0 ? elastic_border(ID, left, gaps[k]) : T(INFINITY));
    }

    /* A bit for each of this lane's columns that the row allows. */
    __device__ __forceinline__ unsigned allowed_columns(int row) const
    {
        static_assert(!IS_MASKED || K < 32, "the shifts");
        const span own = constraint_columns(&allowed, row);
        return (1U << min(max(own.end - first, 0), K)) - (1U << min(max(own.begin - first, 0), K));
    }

    __device__ __forceinline__ void compute_row(int row)
    {
        T costs[K] = {}, costs_before[K] = {}, gap = 0;
        for (int c = 0; c < channels(); c++) {
            const T previous = HAS_CHANNELS ? load(rows, row - 1, c) : sample;
            sample = HAS_CHANNELS ? rows.at(row)[int64_t(c) * rows.channel_stride] : next_sample;
            if (HAS_CHANNELS)
                load_columns(c);
            else
                next_sample = *rows.at(min(row + 1, rows.length - 1));
            gap = add_gap(ID, HAS_CHANNELS, sample, previous, &constants, gap);
#pragma unroll
            for (int k = 0; k < K; k++) {
                costs[k] = add_local(ID, HAS_CHANNELS, sample - samples[k + 1], costs[k]);
                costs_before[k] =
                    add_local(ID, HAS_CHANNELS, previous - samples[k], costs_before[k]);
            }
        }
        gap = finish_gap(ID, HAS_CHANNELS, &constants, gap);
        const unsigned mask = IS_MASKED ? allowed_columns(row) : ~0U;
        T diagonal = corner;
        corner = left = first <= 0 ? elastic_border(ID, corner, gap) : left;
#pragma unroll
        for (int k = 0; k < K; k++) {
            const T cost = elastic_cell<T>(
                ID,
                {left, above[k], diagonal, finish_local(ID, HAS_CHANNELS, costs[k]),
                 finish_local(ID, HAS_CHANNELS, costs_before[k]), gap, gaps[k], weights[k]},
                &constants);
            diagonal = above[k];
            keep(k, mask >> k & 1 ? cost : T(INFINITY));
        }
        /* Here the new weight's long chain of instructions overlaps the cells. */
        if (recurrence_needs_any(ID, NEEDS_WEIGHT))
            shift_weights(first - row - 1);
    }

    /* The rows in which the constraint has any of the columns from `begin` to `end`. */
    __device__ __forceinline__ span rows_reaching(int begin, int end) const
    {
        if (!IS_MASKED)
            return {0, rows.length};
        const constraint transposed =
            constraint_of(job.pairs.radius, job.slope, columns.length, rows.length);
        return {constraint_columns(&transposed, max(begin, 0)).begin,
                constraint_columns(&transposed, min(end, columns.length) - 1).end};
    }

    /* Where a lane is in a strip. The last column passes to the next strip through an edge, which
     * has an entry for each row from -1 on and each of the warp's pairs. */
    struct Cursor {
        int row, pairs;
        bool is_first, passes_on;
        int readable; /* the rows of the edge that this lane takes end here */
        T *edge;      /* at `row` */
        T incoming;   /* from the edge, for `row` */

        __device__ __forceinline__ void advance()
        {
            row++;
            edge += pairs;
            incoming = row < readable ? *edge : T(INFINITY);
        }
    };

    __device__ __forceinline__ void step(Cursor &at, bool is_active)
    {
        left = at.is_first ? at.incoming : left;
        T *const outgoing = at.edge;
        at.advance();
        if (is_active) {
            compute_row(at.row - 1);
            if (at.passes_on)
                *outgoing = left;
        }
        left = shuffle_up(left, at.pairs);
    }

    /* `at` is at the row above `own`. */
    __device__ __forceinline__ void sweep_strip(Cursor at, span own, int stage)
    {
        __syncwarp(); /* the earlier strip's edge is written */
        const T entering = at.row < at.readable ? *at.edge : T(INFINITY);
        __syncwarp(); /* and read, before it is overwritten */
        /* An open border is a running sum, which each round takes one lane further. */
        left = INFINITY;
        for (int round = recurrence_needs_any(ID, NEEDS_OPEN_BORDERS) ? job.pairs.stages : 1;
             round > 0; round--) {
            left = shuffle_up(left, at.pairs);
            left = at.is_first ? entering : left;
            start_row(at.row);
        }
        if (at.passes_on)
            *at.edge = left;
        at.row -= stage;
        at.edge -= stage * at.pairs;
        at.advance();
        const bool works = own.begin < own.end;
        while (__ballot_sync(ALL_LANES, at.row < own.end)) {
            step(at, at.row >= own.begin && at.row < own.end);
            /* Most steps need no branch, and two at a time need no copies between registers. */
            while (!IS_MASKED &&
                   !__ballot_sync(ALL_LANES,
                                  works ? at.row < 0 || at.row + 2 > own.end : at.row < 0)) {
                step(at, true);
                step(at, true);
            }
        }
    }

    /* All lanes of the warp call this. Returns whether this one has the pair's last cell, and then
     * sets *cost. */
    __device__ __forceinline__ bool sweep(int stage, int pairs, T *edge, T *cost)
    {
        const int stages = job.pairs.stages, width = stages * K, length = columns.length;
        bool has_last = false;
        int written = NO_ROW; /* the earlier strip's rows end here */
        for (int begin = -(-length & (CHUNK_SAMPLES - 1)); __ballot_sync(ALL_LANES, begin < length);
             begin += width) {
            const bool works = begin < length && stage < stages, goes_on = begin + width < length;
            const span own = works ? rows_reaching(begin, begin + width) : span{0, NO_ROW};
            start_strip(begin + stage * K, own.begin);
            sweep_strip({own.begin - 1, pairs, stage == 0, stage == stages - 1 && goes_on,
                         stage == 0 ? written : NO_ROW, edge + int64_t(own.begin) * pairs, 0},
                        own, min(stage, stages - 1));
            written = goes_on ? own.end : NO_ROW;
#pragma unroll
            for (int k = CHUNK_SAMPLES - 1; k < K; k += CHUNK_SAMPLES) {
                *cost = works && first + k == length - 1 ? above[k] : *cost;
                has_last |= works && first + k == length - 1;
            }
        }
        return has_last;
    }
};

/* A task is a warp's group of training series against one query. The warps of a block take
 * neighbouring tasks, which share their training series in the cache. */
template <class T, recurrence ID, int K, bool IS_MASKED, bool HAS_CHANNELS>
__global__ void __launch_bounds__(ELASTIC_THREADS, K > 16 ? 3 : 4)
    elastic_wavefront(const ElasticJob<T> job)
{
    constexpr int WARPS = ELASTIC_THREADS / WARP;
    const CostJob<T> &all = job.pairs;
    const int pairs = WARP / all.stages, lane = lane_index(),
              channels = HAS_CHANNELS ? all.channels : 1;
    const bool is_alone = recurrence_needs_any(ID, NEEDS_SELF_COSTS) && job.summarises;
    const unsigned queries = all.listed_queries || is_alone ? 1 : all.queries.count;
    const unsigned tasks = queries * ((all.training.count + pairs - 1) / pairs);
    /* The shuffle tells the compiler that a warp's control flow is uniform. */
    const unsigned warp = __shfl_sync(ALL_LANES, blockIdx.x * WARPS + threadIdx.x / WARP, 0);
    for (unsigned task = warp; task < tasks; task += gridDim.x * WARPS) {
        const int place = int(task / queries) * pairs + lane % pairs;
        const int nearest = min(place, all.training.count - 1);
        const int own = is_alone && job.subset ? job.subset[nearest] : nearest;
        const int query = all.listed_queries ? all.listed_queries[task] : int(task % queries);
        const Samples<T> y(all.training, own, job.training_stride, channels);
        const Samples<T> x = is_alone ? y : Samples<T>(all.queries, query, CHUNK_SAMPLES, channels);
        cell_constants<T> constants = job.constants;
        if (ID == RECURRENCE_EDR && job.query_summaries)
            constants.eps = fmax(job.query_summaries[query], job.training_summaries[own]);
        T cost = 0;
        if (!ElasticLane<T, ID, K, IS_MASKED, HAS_CHANNELS>(job, x, y, constants)
                 .sweep(lane / pairs, pairs, all.edges + warp * all.edge_size + lane % pairs,
                        &cost) ||
            place != nearest)
            continue;
        const count_scale scale = count_scale_of(ID, x.length, y.length);
        cost = (cost - T(scale.offset)) / T(scale.divisor);
        if (recurrence_needs_any(ID, NEEDS_SELF_COSTS) && !is_alone)
            cost =
                elastic_divergence(cost, job.query_summaries[query], job.training_summaries[own]);
        store_cost(all, (all.listed_queries ? 0 : int64_t(query) * all.training.count) + own, cost);
    }
}

#endif
