/* wavefront.cuh - the DTW kernel.
 *
 * `stages` lanes share a pair. Each keeps the running costs of Tile::COLUMNS columns in registers,
 * works Tile::ROWS rows behind the stage to its left, and gets that stage's last column by shuffle.
 * Longer series are swept in strips, the last column passing through `edges`. Under a band a strip
 * visits only the rows that it can reach.
 *
 * Queries need `stages` + 1 tiles of padding on both sides: stages start and finish there. */
#ifndef KERNELS_CUDA_WAVEFRONT_CUH
#define KERNELS_CUDA_WAVEFRONT_CUH
#include <type_traits>

#include "kernels/cuda/tiles.cuh"
#include "kernels/cuda/twin.cuh"

/* Tiles of a query, counted from its first. */
struct TileRange {
    int begin, end;
};

/* One lane's part in sweeping pairs. */
template <class Tile, bool BANDED>
struct Wavefront {
    using T = typename Tile::Real;
    static constexpr int R = Tile::ROWS, K = Tile::COLUMNS;
    static constexpr int MOST_LOOKS = 12; /* at whether to abandon */
    using Column = Run<T, R>;

    const CostJob<T> &job;
    const int pairs = WARP / job.stages; /* in a warp; lanes left over repeat the last stage */
    const int lane = threadIdx.x % WARP;
    const int stage = min(lane / pairs, job.stages - 1);
    const bool is_last = lane / pairs == job.stages - 1;

    Tile tile;
    T above[K], corner;
    Column left;

    __device__ explicit Wavefront(const CostJob<T> &cost_job) : job(cost_job) {}

    __device__ static Column infinite()
    {
        Column column;
#pragma unroll
        for (int r = 0; r < R; r++)
            column.at[r] = INFINITY;
        return column;
    }

    /* Where this pair keeps a tile's last column. Stages that have not started write before 0. */
    __device__ Column *edge(int index) const
    {
        const int64_t warp = (int64_t(blockIdx.x) * Tile::THREADS + threadIdx.x) / WARP;
        return reinterpret_cast<Column *>(job.edges + warp * job.edge_size) +
               int64_t(index + job.stages) * pairs + lane % pairs;
    }

    /* Computes one tile, and leaves its last column in `left`. Under a band, cell (r, k) is allowed
     * if offset + k - r is from 0 to width. */
    template <bool MASKED>
    __device__ __forceinline__ void compute_tile(int offset, unsigned width)
    {
        const T next_corner = left.at[R - 1];
#pragma unroll
        for (int k = 0; k < K; k++) {
            T up = above[k], diagonal = corner;
            corner = up;
#pragma unroll
            for (int r = 0; r < R; r++) {
                up = tile.cell(r, k, least(left.at[r], up, diagonal));
                if (MASKED && unsigned(offset + k - r) > width)
                    up = INFINITY;
                diagonal = left.at[r];
                left.at[r] = up;
            }
            above[k] = up;
        }
        corner = next_corner;
    }

    /* A path may start anywhere in the padding: it costs nothing up to the first true cell. */
    __device__ __forceinline__ void start_strip(int column, int row, TileRange tiles,
                                                TileRange written)
    {
#pragma unroll
        for (int k = 0; k < K; k++)
            above[k] = column + k < 0 ? 0 : INFINITY;
        corner = column <= 0 ? 0 : INFINITY;
#pragma unroll
        for (int r = 0; r < R; r++)
            left.at[r] = column <= 0 && row + r < 0 ? 0 : INFINITY;
        __syncwarp(); /* the earlier strip's edge is written */
        if (stage == 0 && tiles.begin < written.end)
            left = *edge(tiles.begin);
        if (BANDED && stage == 0 && tiles.begin > written.begin && tiles.begin <= written.end)
            corner = edge(tiles.begin - 1)->at[R - 1];
        __syncwarp(); /* and read, before it is overwritten */
    }

    /* `column` is the index of this lane's first; `written` is what the earlier strip visited. */
    __device__ __forceinline__ void sweep_strip(const Series &query, int length, int column,
                                                TileRange tiles, TileRange written, bool pass_on)
    {
        const int back = (query.length + R - 1) / R - tiles.begin + stage;
        const int row = query.length - back * R;
        const int low = -job.radius - max(0, query.length - length);
        const unsigned width = job.radius + max(0, length - query.length) - low;
        int offset = column - row - low;

        const int stride = Tile::row_stride(job);
        const T *rows = job.queries.values + query.end - int64_t(back) * stride;
        const Column *incoming = edge(tiles.begin + 1);
        Column *outgoing = edge(tiles.begin - stage);
        const int steps = tiles.end - tiles.begin + job.stages - 1;
        const int reads = stage == 0 ? written.end - tiles.begin - 1 : 0;
        const bool writes = pass_on && is_last;

        start_strip(column, row, tiles, written);
        tile.start(job, rows);
        Column boundary = infinite();
#pragma unroll Tile::UNROLL
        for (int step = 0; step < steps; step++) {
            /* Without a band, the earlier strip's edge runs out only below the last row. */
            if (step < reads)
                boundary = *incoming;
            else if (BANDED)
                boundary = infinite();
            tile.take_rows(job, rows);
            if (BANDED && __ballot_sync(ALL_LANES, offset < R - 1 || offset + K - 1 > int(width)))
                compute_tile<true>(offset, width);
            else
                compute_tile<false>(offset, width);
            if (writes)
                *outgoing = left;
#pragma unroll
            for (int r = 0; r < R; r++) {
                const T passed = from_lanes_before(left.at[r], pairs);
                left.at[r] = stage == 0 ? boundary.at[r] : passed;
            }
            rows += stride;
            incoming += pairs;
            outgoing += pairs;
            offset -= R;
        }
    }

    /* The tiles that a strip must visit for any of the warp's series. Counting from the series'
     * ends, as here, leaves the band as it is. */
    __device__ TileRange reachable(int query_length, int shortest, int longest, int strip) const
    {
        const int count = (query_length + R - 1) / R, width = job.stages * K;
        if (!BANDED)
            return {0, count};
        const int top = (strip + 1) * width - 1 + job.radius + max(0, query_length - shortest);
        const int bottom = strip * width - job.radius - max(0, longest - query_length);
        return {max(0, count - 1 - top / R), count - max(0, bottom) / R};
    }

    /* Whether every path of every pair in the warp is above its limit where it leaves a strip. */
    __device__ bool is_hopeless(TileRange tiles, bool has_begun, [[maybe_unused]] int query,
                                [[maybe_unused]] int member) const
    {
        bool has_chance = !has_begun || std::is_same_v<T, Twin>;
        __syncwarp();
        for (int index = tiles.begin + stage; index < tiles.end; index += job.stages) {
            [[maybe_unused]] const Column column = *edge(index);
#pragma unroll
            for (int r = 0; r < R; r++)
                if constexpr (!std::is_same_v<T, Twin>)
                    has_chance |= column.at[r] <= job.chosen.limit(query, member);
        }
        return !__ballot_sync(ALL_LANES, has_chance);
    }

    /* Sweeps `pairs` training series from `first` on against a run of queries. With chosen pairs,
     * `first` counts among the query's own. */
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
            TileRange written = {0, 0};
            for (int strip = strips - 1; strip >= 0; strip--) {
                const int back = (strip + 1) * width - stage * K;
                if (strips > 1 || q == first_query)
                    tile.take_columns(job, series, back);
                const TileRange tiles = reachable(query.length, shortest, longest, strip);
                sweep_strip(query, series.length, series.length - back, tiles, written, strip > 0);
                written = tiles;
                if (chosen.abandons && strip > 0 &&
                    (strips - strip) % (strips / MOST_LOOKS + 1) == 0 &&
                    is_hopeless(tiles, series.length > strip * width, q, own)) {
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
