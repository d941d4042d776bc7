#include "kernels/cpu/blocks.h"

#include <math.h>
#include <omp.h>

#include "core/memory.h"

int workspace_threads(const struct workspace *space, size_t bytes, int64_t threads)
{
    const struct series_set *shard = space->shard;
    int64_t shard_bytes =
        shape_all_values(&shard->shape) * (int64_t)precision_size(shard->precision);
    const int64_t allowed = space->scratch_limit ? space->scratch_limit : CPU_SCRATCH_BYTES;
    return (int)clamp64((allowed + shard_bytes / 2) / (int64_t)bytes, 1, threads);
}

int workspace_prepare(struct workspace *space, int64_t threads, struct error *err)
{
    space->needs =
        space->kernel->needs(&space->metric, &space->shard->shape, &space->queries->shape);
    int64_t bytes = (int64_t)space->needs.scratch_bytes;
    space->threads = workspace_threads(space, space->needs.scratch_bytes, threads);
    space->memory =
        allocate(space->threads * bytes + SCRATCH_ALIGNMENT, 1, "the threads' work space", err);
    if (!space->memory)
        return ERR_RESOURCE;
    space->scratch = scratch_aligned(space->memory);
    return 0;
}

struct lanes_task workspace_task(const struct workspace *space, struct range run)
{
    return (struct lanes_task){.metric = &space->metric,
                               .shard = space->shard,
                               .queries = space->queries,
                               .run = run,
                               .cost_stride = space->cost_stride,
                               .stop = space->stop,
                               .scratch = space->scratch + (size_t)omp_get_thread_num() *
                                                               space->needs.scratch_bytes};
}

/* The most that a pair may cost to enter list `index`, which is a heap. */
static double limit_of(const struct neighbor *lists, const double *limits, int64_t k, int64_t index)
{
    return lists ? fmin(lists[index * k].cost, limits ? limits[index] : INFINITY) : 0;
}

/* Turns the infinite costs of abandoned pairs into NaN, and counts them. */
static int64_t mark_abandoned(const struct lanes_task *task, int64_t lanes)
{
    int64_t count = 0;
    for (int64_t q = 0; q < range_size(task->run); q++) {
        double *costs = task->costs + q * task->cost_stride;
        for (int64_t lane = 0; lane < lanes; lane++) {
            count += costs[lane] == INFINITY;
            costs[lane] = costs[lane] == INFINITY ? NAN : costs[lane];
        }
    }
    return count;
}

int64_t block_compute(const struct workspace *space, struct range rows, struct range series)
{
    const struct batch *batch = space->limiting;
    double limits[BLOCK_QUERIES];
    for (int64_t q = rows.begin; batch && q < rows.end; q++)
        limits[q - rows.begin] = limit_of(batch->lists, batch->limits, batch->k, q);
    int64_t abandoned = 0;
    int lanes = space->kernel->lanes;
    int64_t groups = ceil_div(range_size(series), lanes);
    int64_t spread = groups * range_size(rows) / ((int64_t)space->threads * TASKS_PER_THREAD);
    int64_t run = even_piece(range_size(rows), min64(spread, space->needs.longest_run));
    int64_t runs = ceil_div(range_size(rows), run);
#pragma omp parallel for schedule(dynamic) num_threads(space->threads) reduction(+ : abandoned)
    for (int64_t i = 0; i < groups * runs; i++) {
        if (stop_flag_poll(space->stop))
            continue;
        int64_t column = (groups - 1 - i / runs) * lanes, row = i % runs * run; /* longest first */
        struct lanes_task task = workspace_task(space, range_from(rows.begin + row, run, rows.end));
        task.costs = space->costs + row * space->cost_stride + column;
        for (int lane = 0; lane < lanes; lane++)
            task.members[lane] =
                order_at(&space->columns, min64(series.begin + column + lane, series.end - 1));
        task.row_limits = batch ? limits + row : NULL;
        for (int lane = 0; batch && lane < lanes; lane++)
            task.column_limits[lane] =
                limit_of(batch->reverse_lists, batch->reverse_limits, batch->k,
                         task.members[lane] - batch->columns.begin);
        space->kernel->run(&task);
        abandoned += batch ? mark_abandoned(&task, min64(lanes, range_size(series) - column)) : 0;
    }
    return abandoned;
}

/* Few candidates would enter a list, so only those have their folds looked up. */
static inline void offer(const struct batch *batch, struct neighbor *heap,
                         struct neighbor candidate, int64_t query, int64_t member)
{
    if (neighbor_precedes(candidate, *heap) && !batch_excludes(batch, query, member))
        topk_replace_worst(heap, batch->k, candidate);
}

static void take_rows(const struct workspace *space, const struct batch *batch, struct range rows,
                      struct range series)
{
    int64_t width = range_size(batch->columns);
#pragma omp parallel for num_threads(space->threads)
    for (int64_t q = rows.begin; q < rows.end; q++) {
        const double *costs = space->costs + (q - rows.begin) * space->cost_stride;
        for (int64_t i = series.begin; i < series.end; i++) {
            int64_t member = order_at(&space->columns, i);
            struct neighbor candidate = {costs[i - series.begin], space->shard->first_id + member,
                                         0};
            if (batch->costs)
                batch->costs[q * width + member - batch->columns.begin] = candidate.cost;
            if (batch->lists)
                offer(batch, batch->lists + q * batch->k, candidate, q, member);
        }
        if (batch->lists && series.end == width)
            topk_sort_heap(batch->lists + q * batch->k, batch->k);
    }
}

static void take_columns(const struct workspace *space, const struct batch *batch,
                         struct range rows, struct range series)
{
#pragma omp parallel for num_threads(space->threads)
    for (int64_t i = series.begin; i < series.end; i++) {
        int64_t member = order_at(&space->columns, i);
        struct neighbor *heap = batch->reverse_lists + (member - batch->columns.begin) * batch->k;
        for (int64_t q = rows.begin; q < rows.end; q++) {
            double cost = space->costs[(q - rows.begin) * space->cost_stride + i - series.begin];
            offer(batch, heap, (struct neighbor){cost, batch->queries->first_id + q, 0}, q, member);
        }
        if (rows.end == batch->queries->shape.count)
            topk_sort_heap(heap, batch->k);
    }
}

void block_deliver(const struct workspace *space, const struct batch *batch, struct range rows,
                   struct range series)
{
    take_rows(space, batch, rows, series);
    if (batch->reverse_lists)
        take_columns(space, batch, rows, series);
}
