/* elastic_lane.cuh - one lane's part of one pair in the elastic kernel.
 *
 * As in wavefront.cuh, `stages` lanes share a pair, each one step behind the lane to its left, and
 * longer series are swept in strips. But a step is a single row of K columns, and a lane sits out
 * the steps outside its pair's rows. So no cost depends on padding, and every pair has its own
 * borders, constraint and rows.
 *
 * Columns start up to three before a series' first sample, where its first chunk does. Those pass
 * the left border on. Columns after its last sample hold numbers that nothing reads.
 *
 * With limits, a strip starts at the first row that is live in the column to its left, and stops
 * once no cell is live. docs/elastic-pruning.md says why that loses no cost within its limit. */
#ifndef KERNELS_CUDA_PAIRS_ELASTIC_LANE_CUH
#define KERNELS_CUDA_PAIRS_ELASTIC_LANE_CUH
#include <limits.h>

#include "kernels/cuda/pairs/elastic_job.cuh"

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

/* LCSS and EDR only compare a norm with eps, and a rounded root never falls as its square rises. So
 * they can do without the root. */
__device__ constexpr bool compares_squares(recurrence id, bool has_channels)
{
    return has_channels && (id == RECURRENCE_LCSS || id == RECURRENCE_EDR);
}

/* The eps that lets the same samples match if their cell gets the squared norm: for LCSS the
 * greatest square that matches, and for EDR the least that does not. */
template <class T>
__device__ T squared_eps(recurrence id, T eps)
{
    const auto matches = [=](T square) {
        return id == RECURRENCE_LCSS ? sqrt(square) <= eps : sqrt(square) < eps;
    };
    T square = eps * eps;
    while (square > 0 && !matches(square))
        square = nextafter(square, T(0));
    while (matches(square))
        square = nextafter(square, T(INFINITY));
    return id == RECURRENCE_LCSS ? nextafter(square, T(0)) : square;
}

/* With HAS_CHANNELS the columns do not fit in registers, so it sums
 * the local costs of a tile of rows at a time, as a matrix product would. */
template <class T, recurrence ID, int K, bool IS_MASKED, bool HAS_CHANNELS>
struct ElasticLane {
    static_assert(K % CHUNK_SAMPLES == 0 && K <= 32, "whole chunks, and a bit for each column");
    static constexpr int TILE_ROWS = HAS_CHANNELS ? 4 : 1;

    const ElasticJob<T> &job;
    const Samples<T> rows, columns;
    const cell_constants<T> constants;
    const T threshold; /* of a live cell's elastic_least_total, if the job abandons */
    const constraint allowed =
        constraint_of(job.pairs.radius, job.slope, rows.length, columns.length);

    int first = 0;    /* this lane's first column */
    T samples[K + 1]; /* one channel of the columns, from first - 1 on */
    T above[K], gaps[K], weights[K];
    T left = 0, corner = 0;
    T sample = 0, next_sample = 0; /* of the latest row and the next, if there is one channel */
    /* With several, the tile's sums over the channels, and the local costs of the latest row. Both
     * start at column first - 1. */
    struct {
        T costs[TILE_ROWS][K + 1], gaps[TILE_ROWS];
    } tile;
    T latest[K + 1] = {};

    __device__ ElasticLane(const ElasticJob<T> &elastic_job, const Samples<T> &x,
                           const Samples<T> &y, const cell_constants<T> &own, T most)
        : job(elastic_job), rows(x), columns(y), constants(own), threshold(most)
    {
    }

    __device__ __forceinline__ int channels() const
    {
        return HAS_CHANNELS ? job.pairs.channels : 1;
    }

    __device__ __forceinline__ bool abandons() const
    {
        return !recurrence_needs_any(ID, NEEDS_SELF_COSTS) && job.pairs.chosen.abandons;
    }

    /* Before its first sample a series has PADDING. That matters only to the cost before the first
     * cell, which it makes 0. */
    __device__ __forceinline__ static T load(const Samples<T> &series, int time, int64_t channel)
    {
        return time < 0 ? PADDING<T>
                        : series.at(min(time, series.length - 1))[channel * series.channel_stride];
    }

    /* The chunk that starts at `column`, or else the last. */
    __device__ __forceinline__ const T *chunk_at(int column) const
    {
        return columns.at(min(column, columns.length - CHUNK_SAMPLES));
    }

    __device__ __forceinline__ void take_chunk(int k, const T *source)
    {
        const auto chunk = load_vec<CHUNK_SAMPLES>(source);
#pragma unroll
        for (int i = 0; i < CHUNK_SAMPLES; i++)
            samples[1 + k + i] = chunk.at[i];
    }

    __device__ __forceinline__ void load_columns(int64_t channel)
    {
        samples[0] = load(columns, first - 1, channel);
#pragma unroll
        for (int k = 0; k < K; k += CHUNK_SAMPLES)
            take_chunk(k, chunk_at(first + k) + channel * columns.channel_stride);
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

    /* What the cells of one row take from its samples. */
    struct RowCosts {
        T costs[K], before[K], gap;
    };

    __device__ __forceinline__ RowCosts costs_of_one_channel(int row)
    {
        RowCosts own;
        const T previous = sample;
        sample = next_sample;
        next_sample = *rows.at(min(row + 1, rows.length - 1));
        own.gap = finish_gap(ID, false, &constants,
                             add_gap(ID, false, sample, previous, &constants, T(0)));
#pragma unroll
        for (int k = 0; k < K; k++) {
            own.costs[k] = add_local(ID, false, sample - samples[k + 1], T(0));
            own.before[k] = add_local(ID, false, previous - samples[k], T(0));
        }
        return own;
    }

    /* Sums the tile whose first row is `top`. Samples that a series lacks repeat its nearest. */
    __device__ __forceinline__ void sum_tile(int top)
    {
        constexpr int CHUNKS = K / CHUNK_SAMPLES;
        const T *x[1 + TILE_ROWS], *y[1 + CHUNKS]; /* from row top - 1 and column first - 1 on */
#pragma unroll
        for (int r = 0; r <= TILE_ROWS; r++)
            x[r] = rows.at(min(max(top + r - 1, 0), rows.length - 1));
        y[0] = columns.at(min(max(first - 1, 0), columns.length - 1));
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
            y[1 + i] = chunk_at(first + i * CHUNK_SAMPLES);
        tile = {};
#pragma unroll 1
        for (int c = 0; c < channels(); c++) {
            samples[0] = *y[0];
#pragma unroll
            for (int i = 0; i < CHUNKS; i++)
                take_chunk(i * CHUNK_SAMPLES, y[1 + i]);
#pragma unroll
            for (int r = 0; r < TILE_ROWS; r++) {
                tile.gaps[r] = add_gap(ID, true, *x[r + 1], *x[r], &constants, tile.gaps[r]);
#pragma unroll
                for (int k = 0; k <= K; k++)
                    tile.costs[r][k] =
                        add_local(ID, true, *x[r + 1] - samples[k], tile.costs[r][k]);
            }
#pragma unroll
            for (const T *&source : x)
                source += rows.channel_stride;
#pragma unroll
            for (const T *&source : y)
                source += columns.channel_stride;
        }
    }

    /* Row r of the tile, which is `row`. A lane takes every row in turn, also one that it sits out.
     */
    __device__ __forceinline__ RowCosts costs_from_tile(int r, int row)
    {
        RowCosts own;
        own.gap = finish_gap(ID, true, &constants, tile.gaps[r]);
#pragma unroll
        for (int k = 0; k < K; k++) /* in row 0, only the first cell has a finite diagonal step */
            own.before[k] = k < CHUNK_SAMPLES && row == 0 ? 0 : latest[k];
#pragma unroll
        for (int k = 0; k <= K; k++)
            latest[k] = compares_squares(ID, true) ? tile.costs[r][k]
                                                   : finish_local(ID, true, tile.costs[r][k]);
#pragma unroll
        for (int k = 0; k < K; k++)
            own.costs[k] = latest[k + 1];
        return own;
    }

    __device__ __forceinline__ void compute_row(int row, const RowCosts &own)
    {
        const unsigned mask = IS_MASKED ? allowed_columns(row) : ~0U;
        T diagonal = corner;
        corner = left = first <= 0 ? elastic_border(ID, corner, own.gap) : left;
#pragma unroll
        for (int k = 0; k < K; k++) {
            const T cost = elastic_cell<T>(ID,
                                           {left, above[k], diagonal, own.costs[k], own.before[k],
                                            own.gap, gaps[k], weights[k]},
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

    /* With several channels, the step takes row r of the tile. */
    __device__ __forceinline__ void step(Cursor &at, bool is_active, int r = 0)
    {
        const int row = at.row;
        left = at.is_first ? at.incoming : left;
        T *const outgoing = at.edge;
        at.advance();
        const RowCosts from_tile = HAS_CHANNELS ? costs_from_tile(r, row) : RowCosts{};
        if (is_active) {
            compute_row(row, HAS_CHANNELS ? from_tile : costs_of_one_channel(row));
            if (at.passes_on)
                *outgoing = left;
        }
        left = shuffle_up(left, at.pairs);
    }

    __device__ __forceinline__ bool is_live(T cost, int row, int column) const
    {
        const T offset = T(columns.length - rows.length + row - column);
        return elastic_least_total(cost, offset, &constants) <= threshold;
    }

    /* Whether any cell is live from which this lane could step into the row below `row`. */
    __device__ __forceinline__ bool has_live_cell(int row) const
    {
        bool has_any = is_live(corner, row, max(first - 1, -1));
#pragma unroll
        for (int k = 0; k < K; k++)
            has_any |= is_live(above[k], row, k < CHUNK_SAMPLES ? max(first + k, -1) : first + k);
        return has_any;
    }

    /* The rows from the first to the last in which the edge of any of the warp's pairs is live.
     * This lane reads every `stages`-th of `written`, which hold `column`. */
    __device__ __forceinline__ span live_rows(const T *edge, int pairs, span written,
                                              int column) const
    {
        span live = {rows.length, NO_ROW};
        __syncwarp(); /* the edge is written */
#pragma unroll 4
        for (int row = written.begin; row < written.end; row += job.pairs.stages)
            if (is_live(edge[int64_t(row + 1) * pairs], row, column))
                live = {min(live.begin, row), row + 1};
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2)
            live = {min(live.begin, __shfl_sync(ALL_LANES, live.begin, lane_index() ^ distance)),
                    max(live.end, __shfl_sync(ALL_LANES, live.end, lane_index() ^ distance))};
        return live;
    }

    /* Sets the costs of the row above `own`, where `at` is, and moves `at` to this lane's first
     * step. */
    __device__ __forceinline__ void start_rows(Cursor &at, int stage)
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
        /* One more step gives the tile the local costs of the row above. */
        const int early = stage + (HAS_CHANNELS && recurrence_needs_any(ID, NEEDS_COST_BEFORE));
        at.row -= early;
        at.edge -= early * at.pairs;
        at.advance();
    }

    /* Steps through the rows of `own` until every lane has reached its row `until`. */
    __device__ __forceinline__ void step_until(Cursor &at, span own, int until)
    {
        const auto is_active = [&] { return at.row >= own.begin && at.row < own.end; };
        const int last = own.begin < own.end ? until - 2 : INT_MAX;
        while (__ballot_sync(ALL_LANES, at.row < until)) {
            if constexpr (HAS_CHANNELS) { /* no loop, which nvcc leaves rolled for soft-DTW */
                static_assert(TILE_ROWS == 4, "a step for each");
                sum_tile(at.row);
                step(at, is_active(), 0);
                step(at, is_active(), 1);
                step(at, is_active(), 2);
            }
            step(at, is_active(), TILE_ROWS - 1);
            /* Most steps need no branch, and two at a time need no copies between registers. */
            while (!IS_MASKED && !__ballot_sync(ALL_LANES, at.row < own.begin || at.row > last)) {
                step(at, true);
                step(at, true);
            }
        }
    }

    /* `at` is at the row above `own`. If the job abandons, the strip may stop once its first stage
     * has reached row `first_check`. Returns the end of the rows that its last stage computed. */
    __device__ __forceinline__ int sweep_strip(Cursor at, span own, int stage, int first_check)
    {
        constexpr int ROWS_BETWEEN_CHECKS = 9;
        start_rows(at, stage);
        for (int check = abandons() ? first_check - stage : own.end;;
             check = at.row + ROWS_BETWEEN_CHECKS) {
            step_until(at, own, min(check, own.end));
            if (!abandons() || !__ballot_sync(ALL_LANES, at.row < own.end))
                return own.end;
            if (!__ballot_sync(ALL_LANES,
                               own.begin < own.end && has_live_cell(min(at.row, own.end) - 1)))
                return min(at.row + stage + 1 - job.pairs.stages, own.end);
        }
    }

    /* For a trial: adds to the rows that abandoning spares, as if the strip had all columns. The
     * warp's first pair stands for the others. */
    __device__ void count_spared(span reach, int visited, int width, int pairs) const
    {
        const float share = 1 - fminf(float(visited) / float(max(reach.end - reach.begin, 1)), 1);
        if (lane_index() == 0 && reach.begin < reach.end)
            atomicAdd(&job.pairs.chosen.totals->spared_rows,
                      share * float(pairs) * float(rows.length) /
                          ceilf(float(columns.length) / float(width)));
    }

    /* If the latest row is the last and this lane has its last column, sets *cost and says so. */
    __device__ __forceinline__ bool take_last_column(bool is_last_row, T *cost) const
    {
        bool has_last = false;
#pragma unroll
        for (int k = CHUNK_SAMPLES - 1; k < K; k += CHUNK_SAMPLES) {
            const bool is_last = is_last_row && first + k == columns.length - 1;
            *cost = is_last ? above[k] : *cost;
            has_last |= is_last;
        }
        return has_last;
    }

    /* All lanes of the warp call this. Returns whether this one has the pair's last cell, and then
     * sets *cost. If the job abandons, a cost above its limit may be missing or too high. */
    __device__ __forceinline__ bool sweep(int stage, int pairs, T *edge, T *cost)
    {
        const int stages = job.pairs.stages, width = stages * K, length = columns.length;
        bool has_last = false;
        int written = NO_ROW; /* the earlier strip's rows end here */
        span live = {-1, 0};  /* in the column to the left of the strip */
        for (int begin = -(-length & (CHUNK_SAMPLES - 1)); __ballot_sync(ALL_LANES, begin < length);
             begin += width) {
            const bool works = begin < length && stage < stages, goes_on = begin + width < length;
            const span reach = works ? rows_reaching(begin, begin + width) : span{0, NO_ROW};
            const span own = {max(reach.begin, live.begin), reach.end};
            int end = own.begin - stages;
            if (__ballot_sync(ALL_LANES, live.begin < live.end)) {
                start_strip(begin + stage * K, own.begin);
                end = sweep_strip(
                    {own.begin - 1, pairs, stage == 0, stage == stages - 1 && goes_on,
                     stage == 0 ? written : NO_ROW, edge + int64_t(own.begin) * pairs, 0},
                    own, min(stage, stages - 1), max(live.end, own.begin) + width / 2);
                written = goes_on ? end : NO_ROW;
                has_last |= take_last_column(works && end == own.end, cost);
                if (abandons())
                    live = live_rows(edge, pairs, {own.begin - 1 + stage, works ? written : NO_ROW},
                                     begin + width - 1);
            }
            if (abandons() && job.pairs.is_sampled)
                count_spared(reach, end - own.begin + stages, width, pairs);
        }
        return has_last;
    }
};

#endif
