/* cells.cuh - the cells of a tile, for each kind of recurrence that paths.cuh runs.
 *
 * Each kind is made for one strip. `prepare` comes before a tile, and `cell` takes a row of the
 * strip and a column of that tile. With IS_UNROLLED those are constants, so arrays stay in
 * registers. */
#ifndef KERNELS_CUDA_ALIGN_CELLS_CUH
#define KERNELS_CUDA_ALIGN_CELLS_CUH
#include "kernels/cuda/align/job.cuh"

/* One path of a lane's member and its centre. */
template <class T>
struct LanePair {
    const AlignJob<T> &job;
    Member member;
    int columns, path;
    const T *center; /* the path's first channel */

    __device__ __forceinline__ int channels() const { return job.compared.channels; }

    /* 0 outside the member. */
    __device__ __forceinline__ T sample(int channel, int row) const
    {
        return row >= 0 && row < member.length ? job.compared.sample(member, path, channel, row)
                                               : 0;
    }

    __device__ __forceinline__ const T *center_channel(int channel) const
    {
        return center + int64_t(channel) * job.tiles * TILE_COLUMNS;
    }

    __device__ __forceinline__ Vec<T, TILE_COLUMNS> center_tile(int channel, int tile) const
    {
        return load_vec<TILE_COLUMNS>(center_channel(channel) + tile * TILE_COLUMNS);
    }
};

/* A strip's samples in global memory. The members of a warp lie anywhere in the shard, so this copy
 * is what lets its lanes read one cache line. */
template <class T>
class StagedStrip
{
public:
    __device__ __forceinline__ StagedStrip(const LanePair<T> &pair, int first_row)
        : values(pair.job.staged + (int64_t(blockIdx.x) * pair.channels() * ROWS + 1) * WARP +
                 lane_index())
    {
        for (int channel = 0; channel < pair.channels(); channel++)
#pragma unroll
            for (int row = -1; row < TILE_ROWS; row++)
                at(channel, row) = pair.sample(channel, first_row + row);
    }

    __device__ __forceinline__ T &at(int channel, int row) const
    {
        return values[(int64_t(channel) * ROWS + row) * WARP];
    }

    static constexpr int ROWS = TILE_ROWS + 1;

private:
    T *values;
};

/* DTW's fused form. A channel that the series lack is 0 in both, and so adds nothing. */
template <class T, int CHANNELS>
struct FusedCells {
    static constexpr bool IS_UNROLLED = true;
    T x[CHANNELS][TILE_ROWS];
    Vec<T, TILE_COLUMNS> y[CHANNELS];

    __device__ __forceinline__ FusedCells(const LanePair<T> &pair, int first_row)
    {
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
#pragma unroll
            for (int row = 0; row < TILE_ROWS; row++)
                x[channel][row] = has(pair, channel) ? pair.sample(channel, first_row + row) : 0;
    }

    __device__ __forceinline__ static bool has(const LanePair<T> &pair, int channel)
    {
        return channel == 0 || channel < pair.channels();
    }

    __device__ __forceinline__ void prepare(const LanePair<T> &pair, int tile)
    {
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
            y[channel] =
                has(pair, channel) ? pair.center_tile(channel, tile) : Vec<T, TILE_COLUMNS>{};
    }

    __device__ __forceinline__ traced_cell<T> cell(const LanePair<T> &, int row, int column,
                                                   cell_inputs<T> at) const
    {
        const T best = dtw_best(at.left, at.up, at.diagonal);
        T cost = best;
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
            cost = dtw_add_channel(x[channel][row], y[channel].at[column], cost);
        return {cost, best, at.diagonal, at.up};
    }
};

/* DTW's summed form. */
template <class T>
struct SummedCells {
    static constexpr bool IS_UNROLLED = true;
    StagedStrip<T> x;
    T sums[TILE_ROWS][TILE_COLUMNS];

    __device__ __forceinline__ SummedCells(const LanePair<T> &pair, int first_row)
        : x(pair, first_row)
    {
    }

    __device__ __forceinline__ void prepare(const LanePair<T> &pair, int tile)
    {
#pragma unroll
        for (int i = 0; i < TILE_ROWS * TILE_COLUMNS; i++)
            sums[i / TILE_COLUMNS][i % TILE_COLUMNS] = 0;
#pragma unroll 3
        for (int channel = 0; channel < pair.channels(); channel++) {
            const Vec<T, TILE_COLUMNS> y = pair.center_tile(channel, tile);
#pragma unroll
            for (int row = 0; row < TILE_ROWS; row++) {
                const T sample = x.at(channel, row);
#pragma unroll
                for (int column = 0; column < TILE_COLUMNS; column++)
                    sums[row][column] = dtw_add_channel(sample, y.at[column], sums[row][column]);
            }
        }
    }

    __device__ __forceinline__ traced_cell<T> cell(const LanePair<T> &, int row, int column,
                                                   cell_inputs<T> at) const
    {
        const T best = dtw_best(at.left, at.up, at.diagonal);
        return {dtw_add_sum(best, sums[row][column]), best, at.diagonal, at.up};
    }
};

/* Any recurrence with a path. Unrolling all of them would take minutes to compile. */
template <class T, recurrence ID>
struct ElasticCells {
    static constexpr bool IS_UNROLLED = false;
    StagedStrip<T> x;
    int first_row, first_column = 0;

    __device__ __forceinline__ ElasticCells(const LanePair<T> &pair, int strip_row)
        : x(pair, strip_row), first_row(strip_row)
    {
    }

    __device__ __forceinline__ void prepare(const LanePair<T> &, int tile)
    {
        first_column = tile * TILE_COLUMNS;
    }

    __device__ __forceinline__ traced_cell<T> cell(const LanePair<T> &pair, int row, int column,
                                                   cell_inputs<T> at) const
    {
        const cell_constants<T> *with = &pair.job.constants;
        const bool has_channels = pair.channels() > 1;
        const int j = first_column + column;
#pragma unroll 1
        for (int channel = 0; channel < pair.channels(); channel++) {
            const T *y = pair.center_channel(channel) + j;
            const cell_samples<T> samples = {x.at(channel, row), x.at(channel, row - 1), y[0],
                                             j > 0 ? y[-1] : 0};
            traced_add_channel(ID, has_channels, samples, with, &at);
        }
        at.weight = elastic_weight(ID, T(j - first_row - row),
                                   T(max(pair.member.length, pair.columns)), with);
        return traced_elastic_cell(ID, has_channels, at, with);
    }
};

#endif
