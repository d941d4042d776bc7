/* blocks.h - a block of pairs on the CPU: its costs, and the lists that they go into. */
#ifndef KERNELS_CPU_BLOCKS_H
#define KERNELS_CPU_BLOCKS_H
#include "kernels/cpu/cpu.h"

/* Costs are held for one block of pairs at a time: 8 MB. */
enum { BLOCK_SERIES = 4096, BLOCK_QUERIES = 256, TASKS_PER_THREAD = 8 };

/* The kernel, buffers and threads with which queries are compared with a shard. */
struct workspace {
    const struct lanes_kernel *kernel;
    struct metric metric;
    const struct series_set *shard, *queries;
    struct order columns; /* by length, so that the lanes of a vector have similar lengths */
    double *costs;        /* NaN for a pair that was pruned */
    int64_t cost_stride;
    /* For the elastic kernel, or NULL: the batch whose lists so far give each pair a limit. */
    const struct batch *limiting;

    struct stop_flag *stop;
    int64_t scratch_limit; /* the engine's scratch_bytes */
    struct lanes_needs needs;
    /* `scratch` is `memory` aligned, with needs.scratch_bytes for each thread. */
    char *memory, *scratch;
    int threads;
};

/* How many of `threads` may each have `bytes` of scratch. With enormous series, fewer threads keep
 * a rank within the memory that it promises. */
int workspace_threads(const struct workspace *space, size_t bytes, int64_t threads);

/* Allocates scratch for at most `threads`, once the sets and the metric are set. The caller frees
 * space->memory. */
int workspace_prepare(struct workspace *space, int64_t threads, struct error *err);

static inline bool workspace_abandons(const struct workspace *space)
{
    return metric_abandons(&space->metric, space->shard->shape.channels);
}

/* A task that uses the calling thread's scratch. Its members and costs are still to be set. */
struct lanes_task workspace_task(const struct workspace *space, struct range run);

/* Fills space->costs for at most BLOCK_QUERIES queries `rows`. `series` are positions in
 * space->columns. Returns how many pairs were abandoned, which needs space->limiting. */
int64_t block_compute(const struct workspace *space, struct range rows, struct range series);

/* Offers the block's costs to the batch's lists. Each list is a heap until its last block, and is
 * then sorted. */
void block_deliver(const struct workspace *space, const struct batch *batch, struct range rows,
                   struct range series);

#endif
