/* tiles.cuh - how a lane of the wavefront kernel gets the samples for a tile of ROWS x COLUMNS
 * cells.
 *
 * RegisterTile has the fused form of the cell and StreamedTile the summed form (see core/metric.h).
 * The kernel calls take_columns and start once for each strip, and then take_rows and each `cell`
 * once for each step. */
#ifndef KERNELS_CUDA_PAIRS_TILES_CUH
#define KERNELS_CUDA_PAIRS_TILES_CUH
#include "kernels/cuda/pairs/layout.cuh"
#include "kernels/metrics/dtw.h"

/* Few channels: the columns stay in registers, and the next rows load while these are used. */
template <class T, int CHANNELS, int R, int K>
struct RegisterTile {
    using Real = T;
    static constexpr int ROWS = R, COLUMNS = K, THREADS = 128, UNROLL = 2;
    /* Thread blocks on a multiprocessor: fewer if more would spill registers. */
    static constexpr int BLOCKS = sizeof(T) * (K + 2 * R) * (CHANNELS + 1) > 312 ? 3 : 4;

    static constexpr int CHUNK_CHANNELS = CHANNELS; /* 0 if only the job knows */

    T columns[K][CHANNELS];
    Vec<T, R> rows[CHANNELS], next_rows[CHANNELS];

    __device__ static int row_stride(const CostJob<T> &) { return CHANNELS * R; }

    /* The first column is `back` samples before the series' end. */
    __device__ __forceinline__ void take_columns(const CostJob<T> &job, const Series &series,
                                                 int back)
    {
        static_assert(K % 2 == 0, "columns load in pieces of two or four");
        constexpr int PIECE = K % CHUNK_SAMPLES ? 2 : CHUNK_SAMPLES;
        constexpr int64_t CHUNK = int64_t(CHANNELS) * CHANNEL_STRIDE;
        int within = PIECE == CHUNK_SAMPLES ? 0 : back % CHUNK_SAMPLES;
        const T *piece = job.training.values + series.end - (back + within) / CHUNK_SAMPLES * CHUNK;
#pragma unroll
        for (int k = 0; k < K; k += PIECE) {
            const T *source =
                back - k - PIECE < series.length ? piece + within : job.training.values;
#pragma unroll
            for (int64_t c = 0; c < CHANNELS; c++) {
                const Vec<T, PIECE> samples = load_vec<PIECE>(source + c * CHANNEL_STRIDE);
#pragma unroll
                for (int i = 0; i < PIECE; i++)
                    columns[k + i][c] = samples.at[i];
            }
            within = (within + PIECE) % CHUNK_SAMPLES;
            piece += within ? 0 : CHUNK;
        }
    }

    __device__ __forceinline__ void start(const CostJob<T> &, const T *query)
    {
#pragma unroll
        for (int64_t c = 0; c < CHANNELS; c++)
            next_rows[c] = load_vec<R>(query + c * R);
    }

    __device__ __forceinline__ void take_rows(const CostJob<T> &job, const T *query)
    {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            rows[c] = next_rows[c];
        start(job, query + row_stride(job));
    }

    __device__ __forceinline__ T cell(int r, int k, T best) const
    {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            best = dtw_add_channel(rows[c].at[r], columns[k][c], best);
        return best;
    }
};

/* A tile for the lower bound of core/boxes.h. Its two channels are the low and high sides of one
 * channel's boxes. */
template <class T, int R, int K>
struct BoxTile : RegisterTile<T, 2, R, K> {
    __device__ __forceinline__ T cell(int r, int k, T best) const
    {
        return add_square(dtw_box_gap(this->rows[0].at[r], this->rows[1].at[r], this->columns[k][0],
                                      this->columns[k][1]),
                          best);
    }
};

/* Many channels: both operands stream through the cache, as in a matrix product, each channel
 * loading while the one before it is used. */
template <class T, int R, int K>
struct StreamedTile {
    using Real = T;
    static constexpr int ROWS = R, COLUMNS = K, THREADS = 256, UNROLL = 1, BLOCKS = 1;
    static constexpr int PARTS = K / CHUNK_SAMPLES, CHUNK_CHANNELS = 0;
    static_assert(K % CHUNK_SAMPLES == 0 && CHUNK_GROUP % PARTS == 0, "whole tiles of one group");

    struct Channel {
        Vec<T, R> rows;
        Vec<T, CHUNK_SAMPLES> columns[PARTS];
    };

    const T *columns;
    Channel next;
    T sums[R][K];

    __device__ static int row_stride(const CostJob<T> &job) { return job.channels * R; }

    __device__ __forceinline__ void take_columns(const CostJob<T> &job, const Series &series,
                                                 int back)
    {
        columns = job.training.values; /* the padding at the shard's start */
        if (back - K < series.length)
            columns += series.end - int64_t(back / CHUNK_SAMPLES) * job.channels * CHANNEL_STRIDE;
    }

    __device__ __forceinline__ void fetch(const CostJob<T> &job, const T *query, const T *column)
    {
        next.rows = load_vec<R>(query);
#pragma unroll
        for (int64_t part = 0; part < PARTS; part++)
            next.columns[part] =
                load_vec<CHUNK_SAMPLES>(column + part * job.channels * CHANNEL_STRIDE);
    }

    __device__ __forceinline__ void start(const CostJob<T> &job, const T *query)
    {
        fetch(job, query, columns);
    }

    /* Adds the channel that was fetched, and fetches the one given. */
    template <bool FIRST>
    __device__ __forceinline__ void add_channel(const CostJob<T> &job, const T *query,
                                                const T *column)
    {
        const Channel now = next;
        fetch(job, query, column);
#pragma unroll
        for (int k = 0; k < K; k++) {
            const T sample = now.columns[k / CHUNK_SAMPLES].at[k % CHUNK_SAMPLES];
#pragma unroll
            for (int r = 0; r < R; r++)
                sums[r][k] = dtw_add_channel(now.rows.at[r], sample, FIRST ? T(0) : sums[r][k]);
        }
    }

    __device__ __forceinline__ void take_rows(const CostJob<T> &job, const T *query)
    {
        const T *column = columns;
        add_channel<true>(job, query += R, column += CHANNEL_STRIDE);
#pragma unroll 4
        for (int remaining = job.channels - 2; remaining > 0; remaining--)
            add_channel<false>(job, query += R, column += CHANNEL_STRIDE);
        add_channel<false>(job, query + R, columns);
    }

    __device__ __forceinline__ T cell(int r, int k, T best) const
    {
        return dtw_add_sum(best, sums[r][k]);
    }
};

#endif
