/* pair_screen_kernels.cuh - a screen on tensor cores that takes one pair at a time.
 * docs/pruning.md derives its bound.
 *
 * One matrix product gives 8 rows by 16 columns of one pair's cells, so the tiles are full
 * whichever pairs are wanted. A warp takes a pair, and holds a strip of its columns in registers
 * while the rows stream past. The cells go through a ring of rows in shared memory to the
 * recurrence, in which each lane has SPAN columns and is one row behind the lane to its left.
 *
 * With POOL = 2, each 2 x 2 cells are replaced by their minimum, and the recurrence runs on a
 * quarter as many. Rows and columns then count such pooled cells, and times count samples. */
#ifndef KERNELS_CUDA_PRUNE_PAIR_SCREEN_KERNELS_CUH
#define KERNELS_CUDA_PRUNE_PAIR_SCREEN_KERNELS_CUH
#include "kernels/cuda/prune/half_rounding.cuh"
#include "kernels/metrics/dtw.h"

constexpr int PAIR_SCREEN_WARPS = 2, PAIR_SCREEN_BLOCKS = 4; /* in a block; on a multiprocessor */

/* A chunk is the times that one product takes from a query. */
constexpr int CHUNK_TIMES = TRAINING_GROUP, TIME_LANES = WARP / CHUNK_TIMES;

/* Series in half precision, as [series][chunk][step][time][lane of that time]. A series starts with
 * its first chunk, and its last sample is repeated to fill its last. */
struct RoundedSet {
    const TrainingFragment *fragments;
    const Series *series;
    const Norms *norms;
    int count, chunks;
};

template <class T>
struct ChunkJob : Rounder<T> {
    bool is_query;
    int chunks, steps;
    TrainingFragment *fragments;
};

/* The last NORM_HALVES halves of a time's vector, as in half_rounding.cuh. */
__device__ __forceinline__ float norm_part(float norm, bool is_query, int which)
{
    const float high = __half2float(__float2half_rn(norm / UNIT));
    return (which < 2) != is_query ? UNIT : which % 2 ? norm / UNIT - high : high;
}

/* A thread rounds one time of one series. */
template <class T>
__global__ void __launch_bounds__(REPACK_THREADS) round_to_chunks(const ChunkJob<T> job)
{
    const int64_t chunk = thread_index() / CHUNK_TIMES, index = chunk / job.chunks;
    if (index >= job.source.packed.count)
        return;
    const Series series = job.source.packed.series[index];
    const int time = int(thread_index() - index * job.chunks * CHUNK_TIMES);
    const int back = max(series.length - time, 1);
    Norms norms = {0, 0};
    for (int step = 0; step < job.steps; step++) {
        Vec<unsigned, STEP_HALVES / 2> words = {};
#pragma unroll
        for (int i = 0; i < STEP_HALVES; i++) {
            const int channel = step * STEP_HALVES + i, which = i - (STEP_HALVES - NORM_HALVES);
            float value = 0;
            if (channel < job.source.channels)
                value = job.round(series, channel, back, norms) * (job.is_query ? -2.F : 1.F);
            else if (step == job.steps - 1 && which >= 0)
                value = norm_part(norms.norm, job.is_query, which);
            words.at[i / 2] |= unsigned(__half_as_ushort(__float2half_rn(value))) << i % 2 * 16;
        }
        reinterpret_cast<decltype(words) *>(job.fragments + (chunk * job.steps + step) *
                                                                WARP)[time % CHUNK_TIMES] = words;
    }
    job.keep_largest(index, norms);
}

/* What turns a screened cost into a lower bound, in the notation of docs/pruning.md. */
struct PairSlack {
    double kept;       /* 1 - L w */
    double per_norm;   /* the factor on Na + Nb */
    double fixed;      /* L 2^-15 */
    double root_cells; /* sqrt(L) */
    double unscale;    /* the exact kernel's factor, over the scale's square */
    double least;      /* the precision's least normal number */

    __device__ double bound(double screened, Norms a, Norms b) const
    {
        const double rounded = screened * kept - per_norm * (double(a.norm) + b.norm) - fixed;
        const double root = sqrt(fmax(rounded, 0.0)) -
                            root_cells * (sqrt(double(a.residual)) + sqrt(double(b.residual)));
        return root > 0 ? fmax(root * root * unscale - least, 0.0) : 0;
    }
};

struct PairScreenJob {
    RoundedSet queries, training;
    int radius;
    PairSlack slack;
    /* If not null, only the pairs of a `Chosen` are screened, and their bounds can only rise. */
    const unsigned *tasks;
    const int *members;
    const Totals *totals;
    float *float_bounds; /* [query][training series]; one of the two is null */
    double *double_bounds;
    float *edges; /* the last column of a strip: `edge_size` numbers for each warp of the grid */
    int64_t edge_size;

    template <class T>
    __device__ __forceinline__ void store(T *bound, double value) const
    {
        *bound = tasks ? fmax(*bound, T(value)) : T(value);
    }
};

template <int STEPS, int POOL, int SPAN>
struct PairSweep {
    static constexpr int ROWS = CHUNK_TIMES / POOL; /* of a chunk */
    static constexpr int WIDTH = WARP * SPAN, TILES = WIDTH * POOL / QUERY_GROUP;
    static constexpr int LAG = WARP / ROWS; /* chunks that the last lane is behind the first */
    /* With this stride between the ring's rows, neither its stores nor its loads conflict. */
    static constexpr int STRIDE = WARP + 8 / SPAN, RING = (WARP + ROWS) * STRIDE;
    /* The columns that a lane gets from the products belong to so many lanes of the recurrence. */
    static constexpr int OWNERS = 4;

    using Cells = Vec<float, SPAN>;
    using Edge = Vec<float, ROWS>;
    struct Chunk {
        TrainingFragment steps[STEPS];
    };

    const PairScreenJob &job;
    Cells *const ring;
    const int lane = lane_index();
    Edge *const edge =
        reinterpret_cast<Edge *>(job.edges +
                                 (int64_t(blockIdx.x) * PAIR_SCREEN_WARPS + threadIdx.x / WARP) *
                                     job.edge_size) +
        LAG;
    int last_row = 0, last_column = 0;
    int low = 0, high = 0;             /* a cell is allowed if low <= column - row <= high */
    unsigned reading = 0, writing = 0; /* this lane's places in the ring, in bytes */
    const TrainingFragment *streamed = nullptr; /* this lane's part of the next chunk to load */
    Chunk rows = {};
    Edge incoming = {};
    QueryFragment held[TILES][STEPS] = {};
    float above[SPAN] = {}, corner = 0;

    /* Rows before a strip's first add whatever the ring holds to infinite costs. */
    __device__ PairSweep(const PairScreenJob &screen_job, Cells *own) : job(screen_job), ring(own)
    {
        for (int i = lane; i < RING; i += WARP)
            ring[i] = {};
    }

    __device__ __forceinline__ static Edge infinite()
    {
        Edge costs;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            costs.at[r] = INFINITY;
        return costs;
    }

    __device__ __forceinline__ Cells &in_ring(unsigned place) const
    {
        return *reinterpret_cast<Cells *>(reinterpret_cast<char *>(ring) + place);
    }

    /* The place so many rows further around the ring. */
    __device__ __forceinline__ static unsigned advanced(unsigned place, unsigned count)
    {
        place += count * unsigned(STRIDE * sizeof(Cells));
        return min(place, place - unsigned(RING * sizeof(Cells)));
    }

    /* The training series is the product's larger operand. Its times are dealt out so that lane
     * 4g + t gets the columns of lanes g, g + 8, g + 16 and g + 24 in the recurrence. */
    __device__ __forceinline__ void hold_columns(const TrainingFragment *series, int first)
    {
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            const int owner = i / POOL / SPAN * (WARP / OWNERS) + lane / TIME_LANES;
            const int time =
                min(first + owner * SPAN + i / POOL % SPAN, last_column) * POOL + i % POOL;
            /* Single words, since a pair that was loaded as one would have to be moved apart
             * for every product. */
            const unsigned *from = series[time / CHUNK_TIMES * STEPS * WARP +
                                          time % CHUNK_TIMES * TIME_LANES + lane % TIME_LANES]
                                       .at;
#pragma unroll
            for (int word = 0; word < 2 * STEPS; word++)
                held[i / 2][word / 2].at[i % 2 + word % 2 * 2] =
                    from[word / 2 * 2 * WARP + word % 2];
        }
    }

    __device__ __forceinline__ Chunk load_chunk()
    {
        Chunk loaded;
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            loaded.steps[step] = streamed[int64_t(step) * WARP];
        streamed += int64_t(STEPS) * WARP;
        return loaded;
    }

    /* Adds a chunk's rows of cells to the ring. */
    __device__ __forceinline__ void multiply()
    {
        constexpr int LANE_ROWS = 2 / POOL;
        Cells cells[LANE_ROWS][OWNERS];
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            Sums sums = {};
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                sums = multiply_add(held[tile][step], rows.steps[step], sums);
            if constexpr (POOL > 1) {
                cells[0][tile / SPAN].at[tile % SPAN] =
                    fmin(least_of_three(sums.at[0], sums.at[1], sums.at[2]), sums.at[3]);
            } else {
#pragma unroll
                for (int p = 0; p < LANE_PAIRS; p++)
                    cells[p % 2][(2 * tile + p / 2) / SPAN].at[(2 * tile + p / 2) % SPAN] =
                        sums.at[p];
            }
        }
#pragma unroll
        for (int i = 0; i < LANE_ROWS * OWNERS; i++)
            (&in_ring(writing))[i / OWNERS * TIME_LANES * STRIDE + i % OWNERS * (WARP / OWNERS)] =
                cells[i / OWNERS][i % OWNERS];
        writing = advanced(writing, ROWS);
    }

    /* Advances each lane by ROWS rows from `row`, and returns the strip's last column for the chunk
     * that the last lane has then left behind. MASKED heeds the band and the pair's end. There a
     * lane keeps the costs of the last row, and a pooled last cell is free. */
    template <bool MASKED>
    __device__ __forceinline__ Edge recur(const Cells (&cells)[ROWS], int row, int column)
    {
        Edge outgoing;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            outgoing.at[r] = above[SPAN - 1];
            float left = shuffle_up(above[SPAN - 1], 1), diagonal = corner;
            corner = left = lane == 0 ? incoming.at[r] : left;
#pragma unroll
            for (int k = 0; k < SPAN; k++) {
                float cell = cells[r].at[k];
                if (MASKED && unsigned(column + k - row - r - low) > unsigned(high - low))
                    cell = INFINITY;
                if (MASKED && POOL > 1 && row + r == last_row && column + k == last_column)
                    cell = 0;
                left = dtw_add_sum(dtw_best(left, above[k], diagonal), cell);
                diagonal = above[k];
                above[k] = MASKED && row + r > last_row ? above[k] : left;
            }
        }
        return outgoing;
    }

    /* Runs the recurrence on one chunk while the next is multiplied, and the one after that loads.
     * The strip starts at column `first`, and reaches the chunks before `end`. */
    template <bool MASKED>
    __device__ __forceinline__ void advance(int chunk, int first, int end)
    {
        /* Without pooling, no registers are spare for loading this early. */
        constexpr bool LOADS_EARLY = POOL > 1;
        const bool has_next = !MASKED || chunk + 1 < end, loads = !MASKED || chunk + 2 < end;
        const Chunk next_rows = LOADS_EARLY && loads ? load_chunk() : rows;
        const Edge next_incoming = LOADS_EARLY && has_next ? edge[chunk + 1] : incoming;
        Cells cells[ROWS];
        __syncwarp();
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            cells[r] = in_ring(reading);
            reading = advanced(reading, 1);
        }
        __syncwarp();
        if (has_next)
            multiply();
        rows = !LOADS_EARLY && loads ? load_chunk() : next_rows;
        const Edge outgoing = recur<MASKED>(cells, chunk * ROWS - lane, first + lane * SPAN);
        incoming = !LOADS_EARLY && has_next ? edge[chunk + 1] : next_incoming;
        if (lane == WARP - 1)
            edge[chunk - LAG] = outgoing;
    }

    /* Sweeps the strip from column `first`. The edge holds its left neighbour's last column in the
     * chunks before `known`. Returns that number for the next strip. */
    __device__ __forceinline__ int sweep_strip(const TrainingFragment *query, int first, int known)
    {
        const int begin = max(first - high, 0) / ROWS;
        const int end = min(first + WIDTH - 1 - low, last_row) / ROWS + 1;
        const int unmasked_begin = (first + WIDTH + WARP - 2 - high + ROWS - 1) / ROWS;
        const int unmasked_end = min((first - low + 1) / ROWS, end - 2);
        for (int chunk = known + lane; chunk < end; chunk += WARP)
            edge[chunk] = infinite();
        __syncwarp();
#pragma unroll
        for (int k = 0; k < SPAN; k++)
            above[k] = INFINITY;
        corner = lane > 0 ? INFINITY : first == 0 ? 0 : edge[begin - 1].at[ROWS - 1];
        incoming = edge[begin];
        reading = ((lane > 0 ? RING - lane * STRIDE : 0) + lane) * sizeof(Cells);
        writing = (lane % TIME_LANES * STRIDE + lane / TIME_LANES) * sizeof(Cells);
        /* So lane 4g + t gets row t of a chunk, and without pooling also row t + 4. */
        const int g = lane / TIME_LANES, time = POOL > 1 ? g : g / 2 + g % 2 * TIME_LANES;
        streamed = query + (begin * STEPS * WARP + time * TIME_LANES + lane % TIME_LANES);
        rows = load_chunk();
        multiply();
        rows = begin + 1 < end ? load_chunk() : rows;
#pragma unroll 1
        for (int chunk = begin; chunk < end + LAG; chunk++) {
#pragma unroll 1
            for (const int stop = chunk < unmasked_begin ? 0 : unmasked_end; chunk < stop; chunk++)
                advance<false>(chunk, first, end);
            advance<true>(chunk, first, end);
        }
        __syncwarp();
        return end;
    }

    /* Every lane returns the pair's screened cost. */
    __device__ __forceinline__ float cost(int64_t query, int64_t series)
    {
        const int n = job.queries.series[query].length, m = job.training.series[series].length;
        last_row = (n - 1) / POOL;
        last_column = (m - 1) / POOL;
        low = -((job.radius + max(0, n - m) + POOL - 1) / POOL);
        high = (job.radius + max(0, m - n) + POOL - 1) / POOL;
        for (int first = 0, known = 0; first <= last_column; first += WIDTH) {
            hold_columns(job.training.fragments + series * job.training.chunks * STEPS * WARP,
                         first);
            known = sweep_strip(job.queries.fragments + query * job.queries.chunks * STEPS * WARP,
                                first, known);
        }
        float last = above[0];
#pragma unroll
        for (int k = 1; k < SPAN; k++)
            last = k == last_column % SPAN ? above[k] : last;
        return POOL * __shfl_sync(ALL_LANES, last, last_column % WIDTH / SPAN);
    }
};

/* The warps of a block take neighbouring pairs, which mostly share their query's cache lines. */
template <int STEPS, int POOL, int SPAN>
__global__ void __launch_bounds__(PAIR_SCREEN_WARPS *WARP, PAIR_SCREEN_BLOCKS)
    screen_pairs(const PairScreenJob job)
{
    using Sweep = PairSweep<STEPS, POOL, SPAN>;
    __shared__ typename Sweep::Cells rings[PAIR_SCREEN_WARPS][Sweep::RING];
    const unsigned warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0),
                   columns = job.training.count;
    const unsigned tasks = job.tasks ? job.totals->tasks : job.queries.count * columns;
    Sweep sweep(job, rings[warp]);
    for (unsigned task = blockIdx.x * PAIR_SCREEN_WARPS + warp; task < tasks;
         task += gridDim.x * PAIR_SCREEN_WARPS) {
        const unsigned place = job.tasks ? job.tasks[task] : task;
        const int64_t query = place / columns,
                      series = job.tasks ? job.members[place] : place % columns;
        const double bound = job.slack.bound(sweep.cost(query, series), job.queries.norms[query],
                                             job.training.norms[series]);
        if (lane_index() == 0 && job.float_bounds)
            job.store(job.float_bounds + query * columns + series, bound);
        if (lane_index() == 0 && job.double_bounds)
            job.store(job.double_bounds + query * columns + series, bound);
        __syncwarp();
    }
}

#endif
