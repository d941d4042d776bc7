/* paths.cuh - the two kernels of kernels/aligner.h.
 *
 * In find_runs a warp takes a task, and each lane one member. It fills the pair's cost matrix,
 * keeping two bits for each cell, and follows them back. In add_runs a thread takes one sample of
 * the centre, and adds up the runs of all the task's members. So it needs no shuffles, and only
 * one atomic addition of each word. */
#ifndef KERNELS_CUDA_ALIGN_PATHS_CUH
#define KERNELS_CUDA_ALIGN_PATHS_CUH
#include "kernels/cuda/align/cells.cuh"

/* A cell's two bits. Either is set if the path cannot take that step. */
constexpr unsigned NOT_DIAGONAL = 2, NOT_UP = 1;

/* Shifts in a bit that says whether a < b. The difference's sign spares the integer units, which
 * limit the kernel. If both are infinite it may be either, but then no path has the cell. */
__device__ __forceinline__ unsigned push_is_below(unsigned bits, float a, float b)
{
    return bits << 1 | unsigned(__float_as_int(a - b)) >> 31;
}

__device__ __forceinline__ unsigned push_is_below(unsigned bits, double a, double b)
{
    return bits << 1 | unsigned(a < b);
}

/* The cells that any lane of a warp needs. */
struct WarpBand {
    int rows, columns, low, high;

    __device__ __forceinline__ span tiles_of(int strip) const
    {
        const int row = strip * TILE_ROWS;
        return {max(row + low, 0) / TILE_COLUMNS,
                min(row + TILE_ROWS - 1 + high, columns - 1) / TILE_COLUMNS + 1};
    }
};

/* This lane's item `index` of an array with `count` items for each lane of each task. */
template <class Item>
__device__ __forceinline__ Item &lane_item(Item *items, int64_t count, int64_t index)
{
    return items[(blockIdx.x * count + index) * WARP + lane_index()];
}

template <class T>
__device__ __forceinline__ TileSteps &steps_of(const AlignJob<T> &job, int strip, int strip_tile)
{
    return lane_item(job.steps, int64_t(job.strips) * job.strip_tiles,
                     int64_t(strip) * job.strip_tiles + strip_tile);
}

/* What a lane carries along a strip. */
template <class T, class Cells, bool IS_BANDED>
struct StripSweep {
    Cells cells;
    int first_row;
    T corner;          /* the cost above the last column */
    T left[TILE_ROWS]; /* the costs of the last column */

    /* Replaces `edge`, the costs above the tile, by those of its last row. */
    __device__ __forceinline__ TileSteps fill(const LanePair<T> &pair, const constraint &transposed,
                                              int tile, Vec<T, TILE_COLUMNS> &edge)
    {
        TileSteps steps = {};
        cells.prepare(pair, tile);
#pragma unroll(Cells::IS_UNROLLED ? TILE_COLUMNS : 1)
        for (int column = 0; column < TILE_COLUMNS; column++) {
            if (tile * TILE_COLUMNS + column >= pair.columns)
                break;
            const span allowed = constraint_columns(&transposed, tile * TILE_COLUMNS + column);
            cell_inputs<T> at = {};
            at.diagonal = corner;
            at.up = corner = edge.at[column];
            unsigned bits = 0;
#pragma unroll(Cells::IS_UNROLLED ? TILE_ROWS : 1)
            for (int row = 0; row < TILE_ROWS; row++) {
                at.left = left[row];
                const traced_cell<T> cell = cells.cell(pair, row, column, at);
                const bool is_allowed = !IS_BANDED || unsigned(first_row - allowed.begin + row) <
                                                          unsigned(allowed.end - allowed.begin);
                bits = push_is_below(push_is_below(bits, cell.best, cell.diagonal), cell.best,
                                     cell.up);
                at.diagonal = at.left;
                at.up = left[row] = is_allowed ? cell.cost : T(INFINITY);
            }
            edge.at[column] = at.up;
            steps.at[column] = bits;
        }
        return steps;
    }
};

/* Returns the pair's cost. */
template <class T, class Cells, bool IS_BANDED>
__device__ __forceinline__ T fill_matrix(const LanePair<T> &pair, const WarpBand &band)
{
    const AlignJob<T> &job = pair.job;
    const T infinite = T(INFINITY);
    const constraint transposed = constraint_of(job.radius, Cells::IS_UNROLLED ? 0 : job.slope,
                                                pair.columns, pair.member.length);
    T cost = 0;
    for (int strip = 0, tiles_above = 0; strip * TILE_ROWS < band.rows; strip++) {
        const span tiles = band.tiles_of(strip);
        const int first_row = strip * TILE_ROWS;
        StripSweep<T, Cells, IS_BANDED> sweep = {
            Cells(pair, first_row), first_row, strip == 0 ? 0 : infinite, {}};
        if (tiles.begin > 0)
            sweep.corner = lane_item(job.edges, job.tiles, tiles.begin - 1).at[TILE_COLUMNS - 1];
#pragma unroll
        for (T &left : sweep.left)
            left = infinite;
        for (int tile = tiles.begin; tile < tiles.end; tile++) {
            Vec<T, TILE_COLUMNS> edge = {{infinite, infinite, infinite, infinite}};
            if (tile < tiles_above)
                edge = lane_item(job.edges, job.tiles, tile);
            steps_of(job, strip, tile - tiles.begin) = sweep.fill(pair, transposed, tile, edge);
            if (first_row + TILE_ROWS < band.rows)
                lane_item(job.edges, job.tiles, tile) = edge;
        }
        tiles_above = tiles.end;
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++)
            cost = first_row + row == pair.member.length - 1 ? sweep.left[row] : cost;
    }
    return cost;
}

template <class T>
__device__ __forceinline__ void trace_back(const LanePair<T> &pair, const WarpBand &band)
{
    const AlignJob<T> &job = pair.job;
    const int64_t run_columns = int64_t(job.tiles) * TILE_COLUMNS;
    for (int column = pair.columns - 1, row = pair.member.length - 1; column >= 0; column--) {
        Vec<int, 2> run = {{row, row}};
        unsigned step = NOT_DIAGONAL;
        for (row++; step == NOT_DIAGONAL;) {
            const int strip = int(unsigned(--row) / TILE_ROWS);
            const unsigned bits =
                steps_of(job, strip, column / TILE_COLUMNS - band.tiles_of(strip).begin)
                    .at[column % TILE_COLUMNS];
            step =
                bits >> 2 * (TILE_ROWS - 1 - unsigned(row) % TILE_ROWS) & (NOT_DIAGONAL | NOT_UP);
        }
        run.at[0] = row;
        lane_item(job.runs, job.paths * run_columns, pair.path * run_columns + column) = run;
        row -= !(step & NOT_DIAGONAL);
    }
}

__device__ __forceinline__ void add_word(uint64_t *word, uint64_t amount)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(word), amount);
}

/* Lanes whose costs go into the same words add them up first. Most warps need one round. */
__device__ __forceinline__ void add_costs(exact_sum *sum, double cost, bool has_cost)
{
    const exact_term term = exact_term_of(cost);
    for (unsigned waiting = __ballot_sync(ALL_LANES, has_cost); waiting;) {
        const int word = __shfl_sync(ALL_LANES, term.first_word, __ffs(int(waiting)) - 1);
        const bool takes_part = has_cost && term.first_word == word;
#pragma unroll
        for (int i = 0; i < EXACT_TERM_DIGITS; i++) {
            const uint64_t total = inclusive_sum(uint64_t(takes_part ? term.digits[i] : 0));
            if (lane_index() == WARP - 1 && total)
                add_word(&sum->words[word + i], total);
        }
        waiting &= ~__ballot_sync(ALL_LANES, takes_part);
    }
}

/* A block is one warp, so that few tasks still spread over all multiprocessors. */
template <class T, class Cells, bool IS_BANDED>
__global__ void __launch_bounds__(WARP) find_runs(const AlignJob<T> job)
{
    const AlignTask task = job.tasks[blockIdx.x];
    const int columns = job.centers[task.center].length, channels = job.compared.channels;
    if (columns == 0)
        return;
    const Member *members = job.compared.members + task.first;
    const int longest = members[task.count - 1].length;
    const WarpBand band = {longest, columns, constraint_of(job.radius, 0, longest, columns).low,
                           constraint_of(job.radius, 0, members->length, columns).high};
    T cost = 0;
    for (int path = 0; path < job.paths; path++) {
        const int64_t first_channel = (int64_t(task.center) * job.paths + path) * channels;
        const LanePair<T> pair = {job, members[min(lane_index(), task.count - 1)], columns, path,
                                  job.center_values + first_channel * job.tiles * TILE_COLUMNS};
        const T own = fill_matrix<T, Cells, IS_BANDED>(pair, band);
        cost += job.sums_roots ? sqrt(own) : own;
        trace_back(pair, band);
    }
    add_costs(&job.costs[task.center], cost, lane_index() < task.count);
}

constexpr int ADDING_THREADS = 128;

/* The threads that add_runs has for each channel of each task. */
template <class T>
__host__ __device__ __forceinline__ int sum_columns(const AlignJob<T> &job)
{
    return job.tiles * TILE_COLUMNS;
}

template <class T>
__global__ void __launch_bounds__(ADDING_THREADS) add_runs(const AlignJob<T> job)
{
    const int64_t thread = int64_t(blockIdx.x) * ADDING_THREADS + threadIdx.x;
    const int channels = job.paths * job.compared.channels;
    const int64_t line = thread / sum_columns(job), number = line / channels;
    if (number >= job.task_count)
        return;
    const AlignTask task = job.tasks[number];
    const Center center = job.centers[task.center];
    const int channel = int(line - number * channels), path = channel / job.compared.channels;
    const int column = int(thread - line * sum_columns(job));
    if (column >= center.length)
        return;
    const int64_t first_run =
        ((number * job.paths + path) * job.tiles * TILE_COLUMNS + column) * WARP;
    sample_sum sum = {};
#pragma unroll 4
    for (int i = 0; i < task.count; i++) {
        const Member member = job.compared.members[task.first + i];
        const Vec<int, 2> run = job.runs[first_run + i];
        const int plane_channel = channel - path * job.compared.channels;
        T term = job.compared.sample(member, path, plane_channel, run.at[1]);
        for (int row = run.at[1] - 1; row >= run.at[0]; row--)
            term += job.compared.sample(member, path, plane_channel, row);
        sample_sum_add(&sum, term, job.scale);
        sum.count += run.at[1] - run.at[0] + 1;
    }
    sample_sum *total = job.sums + center.first_sum + int64_t(channel) * center.length + column;
    add_word(&total->count, sum.count);
    add_word(&total->high, sum.high);
    add_word(&total->low, sum.low);
}

#endif
