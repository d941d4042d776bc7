/* stage.cuh - one lane of a wavefront: the costs that it keeps in registers, and the recurrence
 * over a tile of Tile::ROWS x Tile::COLUMNS cells. wavefront.cuh and warp_per_strip.cuh are built
 * on it. */
#ifndef KERNELS_CUDA_PAIRS_STAGE_CUH
#define KERNELS_CUDA_PAIRS_STAGE_CUH
#include "kernels/cuda/pairs/tiles.cuh"

/* Chunks of a query, counted from its first. */
struct ChunkRange {
    int begin, end;
};

/* A pair's band, as in metric_band: cell (i, j) is allowed if j - i - low is from 0 to width. */
struct Diagonals {
    int low;
    unsigned width;

    __device__ Diagonals(int radius, int rows, int columns)
        : low(-radius - max(0, rows - columns)), width(radius + max(0, columns - rows) - low)
    {
    }
};

template <class Tile>
struct Stage {
    using T = typename Tile::Real;
    static constexpr int R = Tile::ROWS, K = Tile::COLUMNS;
    using Column = Vec<T, R>;

    Tile tile;
    T above[K], corner;
    Column left;

    __device__ static Column infinite()
    {
        Column column;
#pragma unroll
        for (int r = 0; r < R; r++)
            column.at[r] = INFINITY;
        return column;
    }

    /* Sets the costs around the first tile, whose first cell is (row, column). A path may start
     * anywhere in the padding: it costs nothing up to the first true cell. */
    __device__ __forceinline__ void start_costs(int column, int row)
    {
#pragma unroll
        for (int k = 0; k < K; k++)
            above[k] = column + k < 0 ? 0 : INFINITY;
        corner = column <= 0 ? 0 : INFINITY;
#pragma unroll
        for (int r = 0; r < R; r++)
            left.at[r] = column <= 0 && row + r < 0 ? 0 : INFINITY;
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
                up = tile.cell(r, k, dtw_best(left.at[r], up, diagonal));
                if (MASKED && unsigned(offset + k - r) > width)
                    up = INFINITY;
                diagonal = left.at[r];
                left.at[r] = up;
            }
            above[k] = up;
        }
        corner = next_corner;
    }

    /* The query's chunks that a strip must visit, for series of any length from `shortest` to
     * `longest`. Strip 0 is the last. The band is the same whether cells are counted from the
     * series' starts or, as here, from their ends. */
    template <bool BANDED>
    __device__ static ChunkRange reachable(const CostJob<T> &job, int query_length, int shortest,
                                           int longest, int strip)
    {
        const int count = (query_length + R - 1) / R, width = job.stages * K;
        if (!BANDED)
            return {0, count};
        const int top = (strip + 1) * width - 1 + job.radius + max(0, query_length - shortest);
        const int bottom = strip * width - job.radius - max(0, longest - query_length);
        return {max(0, count - 1 - top / R), count - max(0, bottom) / R};
    }
};

#endif
