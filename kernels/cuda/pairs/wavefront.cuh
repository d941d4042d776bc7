/* wavefront.cuh - DTW's general kernel, for any length, band and number of channels.
 *
 * `stages` lanes share a pair. In each step a lane computes a tile of Tile::ROWS x Tile::COLUMNS
 * cells, and it keeps the tile's last row in registers. It works one step behind the stage to its
 * left, and gets that stage's last column by shuffle. Longer series are swept in strips, the last
 * column passing through `edges`. Under a band a strip visits only the rows that it can reach.
 *
 * A query's chunks have Tile::ROWS samples. It needs `stages` + 1 chunks of padding on both sides,
 * where the stages start and finish. */
#ifndef KERNELS_CUDA_PAIRS_WAVEFRONT_CUH
#define KERNELS_CUDA_PAIRS_WAVEFRONT_CUH
#include <type_traits>

#include "kernels/cuda/pairs/half2.cuh"
#include "kernels/cuda/pairs/stage.cuh"

/* One lane's state while it sweeps pairs. */
template <class Tile, bool BANDED>
struct Wavefront : Stage<Tile> {
    using T = typename Tile::Real;
    using Stage<Tile>::tile, Stage<Tile>::above, Stage<Tile>::corner, Stage<Tile>::left;
    static constexpr int R = Tile::ROWS, K = Tile::COLUMNS;
    static constexpr int MOST_CHECKS = 12; /* of whether to abandon, for one pair */
    using Column = Vec<T, R>;

    const CostJob<T> &job;
    const int pairs = WARP / job.stages; /* in a warp; lanes left over repeat the last stage */
    const int lane = threadIdx.x % WARP;
    const int stage = min(lane / pairs, job.stages - 1);
    const bool is_last = lane / pairs == job.stages - 1;

    __device__ explicit Wavefront(const CostJob<T> &cost_job) : job(cost_job) {}

    /* Where this pair keeps a tile's last column. Stages that have not started write before 0. */
    __device__ Column *edge(int index) const
    {
        const int64_t warp = (int64_t(blockIdx.x) * Tile::THREADS + threadIdx.x) / WARP;
        return reinterpret_cast<Column *>(job.edges + warp * job.edge_size) +
               int64_t(index + job.stages) * pairs + lane % pairs;
    }

    __device__ __forceinline__ void start_strip(int column, int row, ChunkRange chunks,
                                                ChunkRange written)
    {
        this->start_costs(column, row);
        __syncwarp(); /* the earlier strip's edge is written */
        if (stage == 0 && chunks.begin < written.end)
            left = *edge(chunks.begin);
        if (BANDED && stage == 0 && chunks.begin > written.begin && chunks.begin <= written.end)
            corner = edge(chunks.begin - 1)->at[R - 1];
        __syncwarp(); /* and read, before it is overwritten */
    }

    /* `column` is the index of this lane's first column; `written` has the chunks that the previous
     * strip visited. */
    __device__ __forceinline__ void sweep_strip(const Series &query, int length, int column,
                                                ChunkRange chunks, ChunkRange written, bool pass_on)
    {
        const int back = (query.length + R - 1) / R - chunks.begin + stage;
        const int row = query.length - back * R;
        const Diagonals band(job.radius, query.length, length);
        int offset = column - row - band.low;

        const int stride = Tile::row_stride(job);
        const T *rows = job.queries.values + query.end - int64_t(back) * stride;
        const Column *incoming = edge(chunks.begin + 1);
        Column *outgoing = edge(chunks.begin - stage);
        const int steps = chunks.end - chunks.begin + job.stages - 1;
        const int reads = stage == 0 ? written.end - chunks.begin - 1 : 0;
        const bool writes = pass_on && is_last;

        start_strip(column, row, chunks, written);
        tile.start(job, rows);
        Column boundary = this->infinite();
#pragma unroll Tile::UNROLL
        for (int step = 0; step < steps; step++) {
            /* Without a band, the earlier strip's edge runs out only below the last row. */
            if (step < reads)
                boundary = *incoming;
            else if (BANDED)
                boundary = this->infinite();
            tile.take_rows(job, rows);
            if (BANDED &&
                __ballot_sync(ALL_LANES, offset < R - 1 || offset + K - 1 > int(band.width)))
                this->template compute_tile<true>(offset, band.width);
            else
                this->template compute_tile<false>(offset, band.width);
            if (writes)
                *outgoing = left;
#pragma unroll
            for (int r = 0; r < R; r++) {
                const T passed = shuffle_up(left.at[r], pairs);
                left.at[r] = stage == 0 ? boundary.at[r] : passed;
            }
            rows += stride;
            incoming += pairs;
            outgoing += pairs;
            offset -= R;
        }
    }

    /* Whether every path of every pair in the warp is above its limit where it leaves a strip. */
    __device__ bool exceeds_limits(ChunkRange chunks, bool has_begun, [[maybe_unused]] int query,
                                   [[maybe_unused]] int member) const
    {
        bool has_chance = !has_begun || std::is_same_v<T, Half2>;
        __syncwarp();
        for (int index = chunks.begin + stage; index < chunks.end; index += job.stages) {
            [[maybe_unused]] const Column column = *edge(index);
#pragma unroll
            for (int r = 0; r < R; r++)
                if constexpr (!std::is_same_v<T, Half2>)
                    has_chance |= column.at[r] <= job.chosen.limit(query, member);
        }
        return !__ballot_sync(ALL_LANES, has_chance);
    }

    /* Sweeps `pairs` training series from `first` on against a run of queries. With chosen pairs,
     * `first` is an index in the query's list of them. */
    __device__ __forceinline__ void sweep(int first, int first_query)
    {
        const Chosen<T> &chosen = job.chosen;
        const int *members =
            chosen.members ? chosen.members + int64_t(first_query) * job.training.count : nullptr;
        const int last =
            min(first + pairs, members ? chosen.counts[first_query] : job.training.count) - 1;
        const bool is_own = is_last && first + lane % pairs <= last;
        const auto member = [&](int place) { return members ? members[place] : place; };
        const int own = member(min(first + lane % pairs, last));
        const Series series = job.training.series[own];
        const int shortest = job.training.series[member(first)].length;
        const int longest = job.training.series[member(last)].length;
        const int width = job.stages * K, strips = (longest + width - 1) / width;
        for (int q = first_query; q < min(first_query + job.run, job.queries.count); q++) {
            const Series query = job.queries.series[q];
            ChunkRange written = {0, 0};
            for (int strip = strips - 1; strip >= 0; strip--) {
                const int back = (strip + 1) * width - stage * K;
                if (strips > 1 || q == first_query)
                    tile.take_columns(job, series, back);
                const ChunkRange chunks =
                    this->template reachable<BANDED>(job, query.length, shortest, longest, strip);
                sweep_strip(query, series.length, series.length - back, chunks, written, strip > 0);
                written = chunks;
                if (chosen.abandons && strip > 0 &&
                    (strips - strip) % (strips / MOST_CHECKS + 1) == 0 &&
                    exceeds_limits(chunks, series.length > strip * width, q, own)) {
                    if (lane == 0)
                        atomicAdd(&chosen.totals->abandoned, unsigned(last + 1 - first));
                    return; /* the pairs keep their bounds */
                }
            }
            if (is_own)
                store_cost(job, (job.listed_queries ? 0 : int64_t(q) * job.training.count) + own,
                           above[K - 1]);
        }
    }
};

/* Blocks stay resident, so that `edges` is bounded, and take tasks until none is left. The warps of
 * a block take neighbouring tasks, which share their training series in the cache. */
template <class Tile, bool BANDED>
__global__ void __launch_bounds__(Tile::THREADS, Tile::BLOCKS)
    wavefront(const CostJob<typename Tile::Real> job)
{
    __shared__ unsigned first_task;
    Wavefront<Tile, BANDED> wave(job);
    const unsigned runs = job.listed_queries ? 1 : (job.queries.count + job.run - 1) / job.run;
    const unsigned tasks = job.chosen.members
                               ? job.chosen.totals->tasks
                               : runs * ((job.training.count + wave.pairs - 1) / wave.pairs);
    for (;;) {
        if (threadIdx.x == 0)
            first_task = atomicAdd(job.tasks_taken, Tile::THREADS / WARP);
        __syncthreads();
        /* The shuffle tells the compiler that a warp's control flow is uniform. */
        const unsigned first = first_task;
        const unsigned task = __shfl_sync(ALL_LANES, first + threadIdx.x / WARP, 0);
        if (first >= tasks)
            return;
        if (task < tasks) {
            int place = int(task / runs) * wave.pairs;
            int query = job.listed_queries ? job.listed_queries[task] : int(task % runs) * job.run;
            if (job.chosen.members) {
                place = int(job.chosen.tasks[task] % job.training.count);
                query = int(job.chosen.tasks[task] / job.training.count);
            }
            wave.sweep(place, query);
        }
        __syncthreads();
    }
}

#endif
