/* cta_per_pair.cuh - the exact DTW kernel for a few surviving pairs of many channels.
 *
 * The wavefront kernel would give each pair a single warp, whose loads no other pair shares. Here a
 * whole thread block (CTA) takes one tile of cells at a time: all its threads sum the squares as in
 * a matrix product, and then its first warp runs the recurrence over them. Tiles are aligned at the
 * series' ends.
 *
 * A task is one row of a pair's tiles, so that a few pairs can fill the GPU. Each row runs a tile
 * behind the one above. Slots, rounds and counters of progress are as in pairs/warp_per_strip.cuh.
 */
#ifndef KERNELS_CUDA_PRUNE_CTA_PER_PAIR_CUH
#define KERNELS_CUDA_PRUNE_CTA_PER_PAIR_CUH
#include "kernels/cuda/prune/repack.cuh"
#include "kernels/metrics/dtw.h"

constexpr int PAIR_THREADS = 256, PAIR_BLOCKS = 3; /* in a block; on a multiprocessor */

template <class T>
struct PairJob {
    Source<T> queries, training;
    T *costs;
    Chosen<T> chosen; /* in groups of one pair */
    int radius = 0;
    int slots = 0, tile_rows = 0; /* pairs that can be in progress at once; of the longest query */
    T *edges = nullptr; /* for each slot, `edge_size` numbers: the last row of the tiles above */
    int64_t edge_size = 0;
    /* Zeroed before each launch: the number of tasks taken, and then `tile_rows` counters of
     * progress for each slot. */
    Progress *counters = nullptr;
};

template <class T>
struct CtaPerPair {
    /* A thread sums R x K cells. In the recurrence a lane takes SPAN columns. */
    static constexpr int R = 16 / sizeof(T), K = 8, ROWS = 16 * R, COLUMNS = 16 * K,
                         SPAN = COLUMNS / WARP;
    static constexpr int STEP_ROWS = R;             /* that a lane takes between two shuffles */
    static constexpr int CHANNELS = 32 / sizeof(T); /* staged at a time */

    /* Some channels of a tile's rows, and then of its columns. */
    using Staged = Vec<T, ROWS + COLUMNS>[CHANNELS];

    struct Shared {
        Staged staged[2]; /* one is filled while the other may still be read */
        Vec<T, SPAN> sums[ROWS][WARP];
        Vec<T, STEP_ROWS> left[ROWS / STEP_ROWS];
        Progress task;
    };

    const PairJob<T> &job;
    Shared &shared;
    const Series query, series;
    T *const edge;
    const int low = -job.radius - max(0, query.length - series.length);
    const int high = job.radius + max(0, series.length - query.length);

    /* A thread's row or column of the tile, on its way to shared memory. */
    struct Feed {
        const T *from; /* null for a thread without one, or before the series */
        int64_t stride;
        int channels_left;
        T next[CHANNELS];

        /* Channels past the last add nothing. */
        __device__ __forceinline__ void fetch()
        {
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                next[c] = from && c < channels_left ? from[c * stride] : 0;
            from = from && channels_left > CHANNELS ? from + CHANNELS * stride : nullptr;
            channels_left -= CHANNELS;
        }
    };

    __device__ __forceinline__ Feed feed_for(int row, int column) const
    {
        const int place = int(threadIdx.x),
                  time = place < ROWS ? row + place : column + place - ROWS;
        if (place >= ROWS + COLUMNS || time < 0)
            return {};
        if (place < ROWS)
            return {job.queries.address(query, query.length - time),
                    job.queries.channel_stride(query),
                    job.queries.channels,
                    {}};
        return {job.training.address(series, series.length - time),
                job.training.channel_stride(series),
                job.queries.channels,
                {}};
    }

    __device__ __forceinline__ static void add_stage(const Staged &staged, T (&sums)[R][K])
    {
        const unsigned row = threadIdx.x / 16 * R, column = ROWS + threadIdx.x % 16 * SPAN;
#pragma unroll 4
        for (int c = 0; c < CHANNELS; c++) {
            const Vec<T, R> x = load_vec<R>(staged[c].at + row);
            const Vec<T, SPAN> y[] = {load_vec<SPAN>(staged[c].at + column),
                                      load_vec<SPAN>(staged[c].at + column + COLUMNS / 2)};
#pragma unroll
            for (int i = 0; i < R * K; i++)
                sums[i / K][i % K] =
                    dtw_add_channel(x.at[i / K], y[i % K / SPAN].at[i % SPAN], sums[i / K][i % K]);
        }
    }

    template <bool MASKED>
    __device__ __forceinline__ void store_sums(const T (&sums)[R][K], int row, int column)
    {
#pragma unroll
        for (int i = 0; i < R * K; i++) {
            const int r = int(threadIdx.x) / 16 * R + i / K,
                      lane = int(threadIdx.x) % 16 + i % K / SPAN * 16;
            const int k = lane * SPAN + i % SPAN, offset = column + k - row - r;
            const bool is_allowed =
                row + r >= 0 && column + k >= 0 && offset >= low && offset <= high;
            const T outside = row + r < 0 && column + k < 0 ? 0 : INFINITY;
            shared.sums[r][lane].at[i % SPAN] =
                !MASKED || is_allowed ? sums[i / K][i % K] : outside;
        }
    }

    __device__ __forceinline__ void sum_squares(int row, int column)
    {
        T sums[R][K] = {};
        Feed feed = feed_for(row, column);
        feed.fetch();
#pragma unroll 1
        for (int stage = 0; stage * CHANNELS < job.queries.channels; stage++) {
            Staged &staged = shared.staged[stage % 2];
            if (threadIdx.x < ROWS + COLUMNS) {
#pragma unroll
                for (int c = 0; c < CHANNELS; c++)
                    staged[c].at[threadIdx.x] = feed.next[c];
            }
            feed.fetch();
            __syncthreads();
            add_stage(staged, sums);
        }
        if (row < 0 || column < 0 || column - (row + ROWS - 1) < low ||
            column + COLUMNS - 1 - row > high)
            store_sums<true>(sums, row, column);
        else
            store_sums<false>(sums, row, column);
        __syncthreads();
    }

    /* A lane's cells in one step. `left` becomes their last column, and `costs` their last row. */
    __device__ __forceinline__ static void compute_step(const Vec<T, SPAN> (&sums)[STEP_ROWS],
                                                        const T (&above)[SPAN], T diagonal,
                                                        Vec<T, STEP_ROWS> &left, T (&costs)[SPAN])
    {
#pragma unroll
        for (int r = 0; r < STEP_ROWS; r++) {
            const T next_diagonal = left.at[r];
#pragma unroll
            for (int k = 0; k < SPAN; k++) {
                const T up = r > 0 ? costs[k] : above[k];
                costs[k] = left.at[r] =
                    dtw_add_sum(dtw_best(left.at[r], up, diagonal), sums[r].at[k]);
                diagonal = up;
            }
            diagonal = next_diagonal;
        }
    }

    /* Runs the recurrence over a tile; only the first warp calls it. `tile_corner` is the cost
     * above and to the left of the tile, and becomes that of the next tile. Returns the last lane's
     * last cost. A path reaches the first cell through those before both series, which are free. */
    __device__ __forceinline__ T recur(int row, int column, bool has_above, T &tile_corner)
    {
        constexpr int STEPS = ROWS / STEP_ROWS;
        const int lane = lane_index(), own = column + lane * SPAN;
        T above[SPAN];
#pragma unroll
        for (int k = 0; k < SPAN; k++)
            above[k] = has_above ? edge[own + k] : row <= 0 && own + k < 0 ? 0 : INFINITY;
        T corner = shuffle_up(above[SPAN - 1], 1);
        corner = lane == 0 ? tile_corner : corner;
        tile_corner = __shfl_sync(ALL_LANES, above[SPAN - 1], WARP - 1);
        Vec<T, STEP_ROWS> left = {};
        /* A lane that has not begun, or has finished, computes too and keeps nothing. */
#pragma unroll 1
        for (int step = -lane; step < STEPS + WARP - 1 - lane; step++) {
            const int first = min(max(step, 0), STEPS - 1) * STEP_ROWS;
            const bool is_active = first == step * STEP_ROWS;
            const Vec<T, STEP_ROWS> boundary = shared.left[min(step + lane, STEPS - 1)];
            Vec<T, SPAN> sums[STEP_ROWS];
            T costs[SPAN], diagonal = corner;
#pragma unroll
            for (int r = 0; r < STEP_ROWS; r++) {
                sums[r] = shared.sums[first + r][lane];
                const T passed = shuffle_up(left.at[r], 1);
                left.at[r] = lane == 0 ? boundary.at[r] : passed;
            }
            corner = is_active ? left.at[STEP_ROWS - 1] : corner;
            compute_step(sums, above, diagonal, left, costs);
#pragma unroll
            for (int k = 0; k < SPAN; k++)
                above[k] = is_active ? costs[k] : above[k];
            __syncwarp(); /* every lane has read what the last will overwrite */
            if (lane == WARP - 1 && is_active)
                shared.left[step] = left;
        }
#pragma unroll
        for (int k = 0; k < SPAN; k++)
            edge[own + k] = above[k];
        return above[SPAN - 1];
    }

    __device__ bool is_reached(int row, int column) const
    {
        return row + ROWS > 0 && column + COLUMNS - 1 - row >= low &&
               column - (row + ROWS - 1) <= high;
    }

    /* Sweeps row of tiles number `index`, if the pair has so many. A counter holds the round in its
     * high word, and the number of the edge's columns that are ready in its low word. A row reads
     * counter `index` and writes the next one. The last writes counter 0 instead, to hand the slot
     * to the next round. */
    __device__ __forceinline__ void sweep(int index, Progress *counters, Progress round, T *result)
    {
        const int row = (query.length - 1) % ROWS + 1 + (index - 1) * ROWS;
        if (row >= query.length)
            return;
        const bool recurs = threadIdx.x < WARP, is_last = row + ROWS == query.length;
        ProgressReader upper = {counters + index};
        T corner = index == 0 ? 0 : INFINITY, last = 0;
        for (int r = lane_index(); r < ROWS && recurs; r += WARP)
            shared.left[r / STEP_ROWS].at[r % STEP_ROWS] = row + r < 0 ? 0 : INFINITY;
        for (int column = (series.length - 1) % COLUMNS + 1 - COLUMNS; column < series.length;
             column += COLUMNS) {
            const bool has_above = is_reached(row - ROWS, column), is_own = is_reached(row, column);
            const Progress ready = (round << 32) + unsigned(column + COLUMNS);
            if (is_own)
                sum_squares(row, column);
            if (!recurs || !(is_own || has_above))
                continue;
            upper.wait_for(has_above ? ready : round << 32);
            if (is_own)
                last = recur(row, column, has_above, corner);
            else
                corner = edge[column + COLUMNS - 1];
            __syncwarp();
            if (threadIdx.x == WARP - 1 && is_own && !is_last)
                store_release(counters + index + 1, ready);
        }
        if (threadIdx.x == WARP - 1 && is_last) {
            *result = -last;
            store_release(counters, (round + 1) << 32);
        }
    }
};

template <class T>
__global__ void __launch_bounds__(PAIR_THREADS, PAIR_BLOCKS) cta_per_pair(const PairJob<T> job)
{
    __shared__ typename CtaPerPair<T>::Shared shared;
    const unsigned pairs = job.chosen.totals->tasks, columns = job.training.packed.count;
    if (pairs == 0)
        return;
    const unsigned rounds = (pairs - 1) / job.slots + 1, slots = (pairs - 1) / rounds + 1;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0)
            shared.task = atomicAdd(job.counters, 1ULL);
        __syncthreads();
        const Progress task = shared.task, round = task / slots / job.tile_rows;
        if (round >= rounds)
            return;
        const int64_t slot = int64_t(task % slots), pair = int64_t(round) * slots + slot;
        if (pair >= pairs)
            continue;
        const unsigned place = job.chosen.tasks[pair], query = place / columns;
        const int member = job.chosen.members[place];
        CtaPerPair<T>{job, shared, job.queries.packed.series[query],
                      job.training.packed.series[member],
                      job.edges + slot * job.edge_size + CtaPerPair<T>::COLUMNS}
            .sweep(int(task / slots % job.tile_rows), job.counters + 1 + slot * job.tile_rows,
                   round, job.costs + int64_t(query) * columns + member);
    }
}

inline bool suits_cta_per_pair(const PairBlock &block)
{
    constexpr int64_t SHORTEST = 200, NARROWEST = 16;
    return metric_traits(block.measure)->recurrence == RECURRENCE_DTW &&
           !metric_uses_elastic_kernel(block.measure) && block.queries.channels > FUSED_CHANNELS &&
           min64(block.queries.min_length, block.training.min_length) >= SHORTEST &&
           (block.measure->radius == NO_BAND || block.measure->radius >= NARROWEST);
}

/* About the fewest pairs that fill the GPU. */
template <class T>
int64_t cta_pairs_at_once(const PairBlock &block)
{
    const band allowed =
        metric_band(block.measure, block.queries.max_length, block.training.max_length);
    const int64_t width = min64(block.training.max_length, allowed.high - allowed.low);
    return int64_t(PAIR_BLOCKS) * block.multiprocessors / max64(width / CtaPerPair<T>::COLUMNS, 1);
}

/* In the units of Plan::time, for the block's pairs in flight. The constant was fitted on an H100.
 */
template <class T>
double cta_per_pair_time(const PairBlock &block)
{
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const band allowed = metric_band(block.measure, n, m);
    const int64_t width =
        min64(m + CtaPerPair<T>::COLUMNS / 2, allowed.high - allowed.low + CtaPerPair<T>::COLUMNS);
    const double per_cell = (2.0 * double(block.queries.channels) + 64) * sizeof(T) / sizeof(float);
    return per_cell * double(n * width) *
           double(block.pairs_in_flight + cta_pairs_at_once<T>(block)) /
           (WARP * SCHEDULERS * block.multiprocessors);
}

/* `job` has the series, the costs and the chosen pairs. */
template <class T>
int start_cta_per_pair(const PairBlock &block, PairJob<T> job, DeviceBuffer &memory,
                       cudaStream_t stream, error *err)
{
    const int64_t blocks = int64_t(PAIR_BLOCKS) * block.multiprocessors;
    job.radius = int(metric_band(block.measure, 1, 1).high);
    job.slots = int(blocks);
    job.tile_rows = int(ceil_div(block.queries.max_length, CtaPerPair<T>::ROWS));
    job.edge_size = block.training.max_length + CtaPerPair<T>::COLUMNS;
    const int64_t counters = 1 + blocks * job.tile_rows,
                  bytes = counters * int64_t(sizeof(Progress));
    TRY(memory.reserve(bytes + blocks * job.edge_size * int64_t(sizeof(T)), err));
    TRY(clear(memory.as<void>(), bytes, stream, err));
    job.counters = memory.as<Progress>();
    job.edges = reinterpret_cast<T *>(job.counters + counters);
    return launch(cta_per_pair<T>, blocks, PAIR_THREADS, stream, job, err);
}

#endif
