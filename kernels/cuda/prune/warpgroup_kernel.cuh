/* warpgroup_kernel.cuh - the screen of DTW with wgmma. docs/pruning.md derives its bounds.
 *
 * A thread block is one warpgroup, and screens a tile of 32 queries x 8 training series. Each
 * thread runs the recurrences of one query with two training series. The block sweeps down a strip
 * of columns, whose samples lie in shared memory and whose last row of costs lies in registers. The
 * strip's last column goes to the next strip through an edge in global memory.
 *
 * A product's 64 rows are the 32 queries at two times, and its columns are the training series at
 * the 8 or 16 times of a piece of the strip. With two rows of cells at once, a thread has twice the
 * independent instructions, and can replace the row above in place. */
#ifndef KERNELS_CUDA_PRUNE_WARPGROUP_KERNEL_CUH
#define KERNELS_CUDA_PRUNE_WARPGROUP_KERNEL_CUH
#include "kernels/cuda/prune/warpgroup.cuh"
#include "kernels/cuda/prune/warpgroup_job.cuh"

/* The running costs of a thread's two pairs, in WORDS registers. */
struct FloatSums {
    using Word = float;
    static constexpr int WORDS = 2;
    static constexpr Word FAR = INFINITY;

    __device__ __forceinline__ static Word cell(Word left, Word up, Word diagonal, Word cost)
    {
        return dtw_add_sum(dtw_best(left, up, diagonal), cost);
    }

    __device__ __forceinline__ static void set_border(Word *words, bool is_first_open,
                                                      bool is_second_open)
    {
        words[0] = is_first_open ? 0 : FAR;
        words[1] = is_second_open ? 0 : FAR;
    }

    __device__ __forceinline__ static float cost_of(const Word *words, int pair)
    {
        return words[pair];
    }
};

/* Two instructions advance both pairs. The minimum compares bits as signed integers, as that of
 * floats does. The best predecessor is shrunk by as much as the sum can be rounded up. */
struct HalfSums {
    using Word = unsigned;
    static constexpr int WORDS = 1;
    static constexpr Word FAR = 0x7c007c00, SHRINK = 0x3bff3bff; /* infinity; 1 - 2^-11 */

    __device__ __forceinline__ static Word cell(Word left, Word up, Word diagonal, Word cost)
    {
#if CUDART_VERSION >= 12000
        const Half2 best = Half2::of_bits(__vimin3_s16x2(left, up, diagonal));
#else
        const Half2 best = Half2::of_bits(__vmins2(left, __vmins2(up, diagonal)));
#endif
        return Half2::of(__hfma2(best.halves(), Half2::of_bits(SHRINK).halves(),
                                 Half2::of_bits(cost).halves()))
            .bits;
    }

    __device__ __forceinline__ static void set_border(Word *words, bool is_first_open,
                                                      bool is_second_open)
    {
        words[0] = (is_first_open ? 0 : FAR & 0xffff) | (is_second_open ? 0 : FAR << 16);
    }

    /* A cost that overflowed is at least the largest half. */
    __device__ __forceinline__ static float cost_of(const Word *words, int pair)
    {
        const __half2 both = Half2::of_bits(words[0]).halves();
        return fmin(__half2float(pair ? both.y : both.x), LARGEST_HALF);
    }
};

/* What a thread knows of its block's task. */
struct WarpgroupTask {
    int query_group, training_group;
    int64_t edge;      /* which of the job's edges */
    Progress *own;     /* with slots: the steps down the strip that this warp has finished */
    Progress *earlier; /* the same of the slot's previous task, if any */
};

/* One thread's sweep down one strip, two rows at a step. Strips are aligned at the series' ends, so
 * the first may begin at a negative column, and then leaves out its first pieces. */
template <class Sum, int STEPS, int PIECES, bool BANDED>
struct WarpgroupStrip {
    using Word = typename Sum::Word;
    static constexpr int WORDS = Sum::WORDS, PIECE = WORDS * STEPS == 1 ? 16 : 8,
                         COLUMNS = PIECES * PIECE;
    static constexpr int COLUMN_VECTORS = STEPS * STEP_VECTORS;

    /* Steps between two reports of progress. */
    static constexpr int SEGMENT = 32;

    /* Sums in floats gain from two blocks with many registers, which overlap their own products
     * with their recurrences. Otherwise more blocks do that for each other. */
    static constexpr bool OVERLAPS = WORDS == 2 && !BANDED;

    /* Whether there are registers to spare for the next rows. */
    static constexpr bool PREFETCHES = OVERLAPS || (BANDED && STEPS <= 2);

    /* One column's costs in the upper row, and then in the lower. */
    using Edge = Vec<Word, 2 * WORDS>;
    using Rows = QueryFragment[STEPS];
    using Costs = Word[PIECE * 2 * WORDS];

    const WarpgroupJob &job;
    const WarpgroupTask &task;
    const int column;
    const int query = task.query_group * WARPGROUP_QUERIES + int(threadIdx.x) / 4;
    const int series = task.training_group * TRAINING_GROUP + training_of_pair(0);
    const int padding_rows = job.rows - job.queries[min(query, job.count_queries() - 1)].length;
    const SharedMatrix matrix = SharedMatrix::at(dynamic_shared(), COLUMN_VECTORS);
    Word above[COLUMNS][WORDS], corner[WORDS], diagonal[WORDS];
    Edge left;
    Rows rows, next_rows;

    __device__ WarpgroupStrip(const WarpgroupJob &of_job, const WarpgroupTask &of_task, int first)
        : job(of_job), task(of_task), column(first)
    {
    }

    /* With a band, columns are computed from a row before the band reaches them, until a row after
     * it has left them. Those rows' infinite costs then shut out whatever lies beyond. */
    __device__ __forceinline__ int first_step_at(int first_column) const
    {
        return BANDED ? max(first_column - job.high - 1, 0) / 2 : 0;
    }

    __device__ __forceinline__ int end_step_before(int end_column) const
    {
        return BANDED ? min(max(end_column - job.low + 2, 0), job.rows) / 2 : job.rows / 2;
    }

    __device__ __forceinline__ void take_columns()
    {
        const Vector *from = reinterpret_cast<const Vector *>(job.b);
        const int64_t first =
            (int64_t(task.training_group) * job.columns + column) * COLUMN_VECTORS;
        __syncthreads();
        for (int i = max(-column, 0) * COLUMN_VECTORS + int(threadIdx.x);
             i < COLUMNS * COLUMN_VECTORS; i += WARPGROUP)
            start_copy(dynamic_shared() + i, from + (first + i));
        /* A path may start anywhere in the padding. */
        int padding[2];
#pragma unroll
        for (int i = 0; i < 2; i++)
            padding[i] = job.columns - column -
                         job.training[min(series + i, job.count_training() - 1)].length;
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            Sum::set_border(above[j], j < padding[0], j < padding[1]);
        Sum::set_border(corner, padding[0] >= 0, padding[1] >= 0);
        await_copies();
    }

    __device__ __forceinline__ static void take_rows(Rows &to, const QueryFragment *from)
    {
#pragma unroll
        for (int s = 0; s < STEPS; s++)
            to[s] = from[int64_t(s) * WARPGROUP];
    }

    /* The column to the left of the strip: from the edge if it is there, or else the border. */
    __device__ __forceinline__ Edge left_at(int step, const Edge *edge, bool is_there) const
    {
        Edge costs;
#pragma unroll
        for (int r = 0; r < 2; r++)
            Sum::set_border(costs.at + r * WORDS, 2 * step + r < padding_rows,
                            2 * step + r < padding_rows);
        if (is_there)
            costs = *edge;
        return costs;
    }

    /* Makes the cells outside the band infinite. `offset` is column - row of the first cell. */
    __device__ __forceinline__ void mask(Costs &costs, int offset) const
    {
        if (!BANDED || (offset > job.low && offset + PIECE - 1 <= job.high))
            return;
        /* Bit i is for the cells with the offset of the lower row's i-th. */
        const int first = max(job.low - offset + 1, 0), end = min(job.high - offset + 2, PIECE + 1);
        const unsigned allowed = first < end ? (1U << end) - (1U << first) : 0;
#pragma unroll
        for (int i = 0; i < PIECE * 2 * WORDS; i++)
            if (!(allowed >> (i / WORDS / 2 + 1 - i / WORDS % 2) & 1))
                costs[i] = Sum::FAR;
    }

    /* The lower row runs a column behind the upper, so that the two do not wait for each other. */
    __device__ __forceinline__ void recur(const Costs &costs, Word (*up)[WORDS])
    {
        Word upper[PIECE + 1][WORDS];
#pragma unroll
        for (int j = 0; j <= PIECE; j++) {
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                if (j == 0)
                    upper[0][w] = left.at[w];
                if (j < PIECE)
                    left.at[w] = upper[j + 1][w] =
                        Sum::cell(upper[j][w], up[j][w], j ? up[j - 1][w] : diagonal[w],
                                  costs[2 * j * WORDS + w]);
                else
                    diagonal[w] = up[j - 1][w];
                if (j > 0)
                    up[j - 1][w] = left.at[WORDS + w] =
                        Sum::cell(left.at[WORDS + w], upper[j][w], upper[j - 1][w],
                                  costs[(2 * j - 1) * WORDS + w]);
            }
        }
    }

    __device__ __forceinline__ void start_piece(Costs &costs, int piece) const
    {
        begin_product();
#pragma unroll
        for (int s = 0; s < STEPS; s++)
            start_step(costs, rows[s],
                       matrix.descriptor(piece * PIECE * COLUMN_VECTORS + s * STEP_VECTORS), s > 0);
        end_product();
    }

    /* Computes two rows of a whole strip, each piece's product during the recurrence of the piece
     * before it. The compiler allows that only where there is no branch. */
    __device__ __forceinline__ void cross_overlapped()
    {
        Costs costs[2];
        start_piece(costs[0], 0);
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            if (piece + 1 < PIECES) {
                start_piece(costs[(piece + 1) % 2], piece + 1);
                await_product<1>(costs[piece % 2]);
            } else {
                await_product<0>(costs[piece % 2]);
            }
            recur(costs[piece % 2], above + piece * PIECE);
        }
    }

    /* Computes two rows, of the pieces that exist and are near the band. Without PREFETCHES, the
     * next rows are loaded as soon as the last product has let go of these. */
    template <bool IS_WHOLE>
    __device__ __forceinline__ void cross(int step, const QueryFragment *next, bool has_next)
    {
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            const int first = column + piece * PIECE, offset = first - 2 * step;
            if ((!IS_WHOLE && piece < PIECES - 1 && first < 0) ||
                (BANDED && (offset > job.high + 2 || offset + PIECE < job.low)))
                continue;
            Costs costs;
            start_piece(costs, piece);
            await_product<0>(costs);
            if (!PREFETCHES && !BANDED && piece == PIECES - 1 && has_next)
                take_rows(rows, next);
            mask(costs, offset);
            recur(costs, above + piece * PIECE);
        }
        if (!PREFETCHES && BANDED && has_next)
            take_rows(rows, next);
    }

    /* Takes the steps from `step` up to `pause`. */
    template <bool IS_WHOLE>
    __device__ __forceinline__ void descend(int step, int pause)
    {
        const int64_t steps = job.rows / 2;
        const int ready = column > 0 ? min(pause, end_step_before(column)) : 0;
        const int written = column + COLUMNS < job.columns ? pause : 0;
        const QueryFragment *from =
            job.a + (task.query_group * steps + step) * STEPS * WARPGROUP + threadIdx.x;
        Edge *edge = reinterpret_cast<Edge *>(job.edges) + (task.edge * steps + step) * WARPGROUP +
                     threadIdx.x;
        take_rows(PREFETCHES ? next_rows : rows, from);
        Edge next_left = left_at(step, edge, step < ready);
#pragma unroll 1
        for (; step < pause; step++, edge += WARPGROUP) {
            from += int64_t(STEPS) * WARPGROUP;
#pragma unroll
            for (int s = 0; s < STEPS * PREFETCHES; s++)
                rows[s] = next_rows[s];
            if (PREFETCHES && step + 1 < pause)
                take_rows(next_rows, from);
            left = next_left;
            next_left = left_at(step + 1, edge + WARPGROUP, step + 1 < ready);
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                diagonal[w] = corner[w];
                corner[w] = left.at[WORDS + w];
            }
            if (IS_WHOLE && OVERLAPS)
                cross_overlapped();
            else
                cross<IS_WHOLE>(step, from, step + 1 < pause);
            if (step < written)
                *edge = left;
        }
    }

    __device__ __forceinline__ void report(int steps) const
    {
        __syncwarp();
        if (lane_index() == 0)
            store_release(task.own, steps);
    }

    __device__ __forceinline__ void store_bounds() const
    {
#pragma unroll
        for (int i = 0; i < 2; i++)
            if (query < job.count_queries() && series + i < job.count_training())
                job.store(job.is_transposed ? series + i : query,
                          job.is_transposed ? query : series + i, job.stride,
                          Sum::cost_of(left.at + WORDS, i));
    }

    template <bool IS_WHOLE>
    __device__ __forceinline__ void sweep()
    {
        take_columns();
        const int end = end_step_before(column + COLUMNS);
        for (int step = first_step_at(column); step < end;) {
            const int pause = task.own ? min(step + SEGMENT, end) : end;
            if (task.earlier)
                ProgressReader{task.earlier}.wait_for(pause);
            descend<IS_WHOLE>(step, pause);
            step = pause;
            if (task.own && step < end)
                report(step);
        }
        if (task.own)
            report(job.rows / 2);
        if (column + COLUMNS == job.columns)
            store_bounds();
    }

    __device__ __forceinline__ void run()
    {
        if (!BANDED && column >= 0)
            sweep<true>();
        else
            sweep<false>();
    }
};

/* With slots this includes the tasks of those that are empty in the last round. */
__host__ __device__ inline int count_tasks(const WarpgroupJob &job, int strips)
{
    const int tiles = job.query_groups * job.training_groups;
    return job.slots ? (tiles + job.slots - 1) / job.slots * job.slots * strips : tiles;
}

/* A task waits only for one that was taken before it, and so is running or done. */
template <class Strip, int BLOCKS>
__global__ void __launch_bounds__(WARPGROUP, BLOCKS) screen_by_warpgroups(const WarpgroupJob job)
{
#if HAS_WGMMA
    __shared__ int taken;
    const int strips = (job.columns + Strip::COLUMNS - 1) / Strip::COLUMNS;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0)
            taken = int(atomicAdd(job.counters, 1ULL));
        __syncthreads();
        const int index = __shfl_sync(ALL_LANES, taken, 0);
        if (index >= count_tasks(job, strips))
            return;
        const int slot = job.slots ? index % job.slots : int(blockIdx.x);
        const int tile = job.slots ? index / job.slots / strips * job.slots + slot : index;
        Progress *own = job.counters + 1 + int64_t(index) * WARPGROUP_WARPS + threadIdx.x / WARP;
        const WarpgroupTask task = {
            tile / job.training_groups, tile % job.training_groups, slot, job.slots ? own : nullptr,
            job.slots && index >= job.slots ? own - int64_t(job.slots) * WARPGROUP_WARPS : nullptr};
        if (task.query_group >= job.query_groups ||
            (job.has_square &&
             task.training_group * TRAINING_GROUP < task.query_group * WARPGROUP_QUERIES))
            continue;
        const int first = job.slots ? index / job.slots % strips : 0;
        for (int strip = first; strip < (job.slots ? first + 1 : strips); strip++)
            Strip(job, task, job.columns - (strips - strip) * Strip::COLUMNS).run();
    }
#endif
}

#endif
