/* warpgroup_screen.cuh - the screen's kernels for Hopper, as the host sees them. */
#ifndef KERNELS_CUDA_PRUNE_WARPGROUP_SCREEN_CUH
#define KERNELS_CUDA_PRUNE_WARPGROUP_SCREEN_CUH
#include "kernels/cuda/prune/warpgroup_job.cuh"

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
