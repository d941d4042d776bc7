/* warpgroup_job.cuh - the arguments of the screen's kernels for Hopper. */
#ifndef KERNELS_CUDA_PRUNE_WARPGROUP_JOB_CUH
#define KERNELS_CUDA_PRUNE_WARPGROUP_JOB_CUH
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

#endif
