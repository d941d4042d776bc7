/* warpgroup_screen.cuh - the screen's kernels for Hopper, as the host sees them. */
#ifndef KERNELS_CUDA_PRUNE_WARPGROUP_SCREEN_CUH
#define KERNELS_CUDA_PRUNE_WARPGROUP_SCREEN_CUH
#include "kernels/cuda/prune/screen_kernels.cuh"

/* A tile is one group of WARPGROUP_QUERIES queries and one of training series. Thread blocks take
 * tasks in turn. Without slots a task is a whole tile, and each block has an edge. With slots a
 * task is one strip of a tile, so that several blocks can work on the tile at once; each slot has
 * an edge, and holds one tile after another. */
struct WarpgroupJob : ScreenJob {
    int slots;
    bool has_square;    /* leave out the tiles below the diagonal; only without slots */
    bool is_transposed; /* its Bounding takes the training series for queries, and the reverse */
    Progress
        *counters; /* zeroed: the tasks taken, and with slots the progress of each one's warps */

    __device__ int count_queries() const { return is_transposed ? training_count : query_count; }
    __device__ int count_training() const { return is_transposed ? query_count : training_count; }
};

struct WarpgroupKernel {
    void (*kernel)(WarpgroupJob);
    int steps;             /* of a cell */
    int piece, columns;    /* the columns of one product, and of a strip */
    int blocks;            /* resident on a multiprocessor */
    int sum_bytes;         /* of one pair's running cost */
    double slots_per_cell; /* the time of a tile's cell, in the units of Plan::time */

    int64_t edge_bytes(int64_t rows) const
    {
        return rows * WARPGROUP_QUERIES * TRAINING_GROUP * sum_bytes;
    }

    int64_t counter_bytes(const WarpgroupJob &job) const;
    int start(const WarpgroupJob &job, int64_t grid, cudaStream_t stream, error *err) const;
};

/* The kernel with the fewest steps that are enough. Null if there is none, or if this card or this
 * build has no wgmma. */
const WarpgroupKernel *find_warpgroup_kernel(int64_t steps, bool sums_in_halves, bool is_banded);

#endif
