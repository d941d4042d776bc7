#include "kernels/cpu/aligner.h"

#include <omp.h>

#include "core/memory.h"
#include "kernels/cpu/blocks.h"

/* A thread's scratch starts with the sums of one centre, which it adds to the batch's when it moves
 * on to another. */
static size_t sums_bytes(const struct shape *centers)
{
    const int64_t count = centers->channels * centers->max_length;
    return (size_t)round_up(count * (int64_t)sizeof(struct sample_sum), SCRATCH_ALIGNMENT);
}

size_t aligner_thread_bytes(const struct align_kernel *kernel, const struct metric *metric,
                            const struct shape *shard, const struct shape *centers)
{
    return sums_bytes(centers) +
           (size_t)round_up((int64_t)kernel->scratch_bytes(metric, shard, centers),
                            SCRATCH_ALIGNMENT);
}

static int64_t tasks_of(const struct align_batch *batch, int64_t center, int lanes)
{
    return batch->is_skipped[center]
               ? 0
               : ceil_div(batch->starts[center + 1] - batch->starts[center], lanes);
}

static void hand_in_sums(const struct align_task *task)
{
    const struct align_batch *batch = task->batch;
    const int64_t first = align_first_sum(batch, task->center),
                  count = align_first_sum(batch, task->center + 1) - first;
#pragma omp critical(align_sums)
    {
        exact_sum_merge(&batch->costs[task->center], task->cost);
        for (int64_t i = 0; i < count; i++)
            sample_sum_merge(&batch->sums[first + i], task->sums[i]);
    }
    *task->cost = (struct exact_sum){0};
    memset(task->sums, 0, (size_t)count * sizeof *task->sums);
}

/* On each thread of a parallel region. The tasks are numbered through all centres in turn. */
static void take_tasks(struct cpu *self, const struct align_kernel *kernel,
                       const struct align_batch *batch, int64_t tasks, void *scratch)
{
    enum { TURNS = 32 }; /* of each thread */
    struct exact_sum cost = {0};
    struct align_task task = {&self->base.metric,
                              self->base.shard,
                              batch,
                              .cost = &cost,
                              .sums = scratch,
                              .scratch = (char *)scratch + sums_bytes(&batch->centers->shape),
                              .stop = &self->stop};
    int64_t center = 0, center_start = 0;
#pragma omp for schedule(monotonic : dynamic, 1 + tasks / omp_get_num_threads() / TURNS) nowait
    for (int64_t number = 0; number < tasks; number++) {
        while (number >= center_start + tasks_of(batch, center, kernel->lanes))
            center_start += tasks_of(batch, center++, kernel->lanes);
        if (center != task.center)
            hand_in_sums(&task);
        task.center = center;
        task.members = range_from(batch->starts[center] + (number - center_start) * kernel->lanes,
                                  kernel->lanes, batch->starts[center + 1]);
        if (!stop_flag_poll(&self->stop))
            kernel->run(&task);
    }
    hand_in_sums(&task);
}

int cpu_align(struct engine *engine, const struct align_batch *batch, struct error *err)
{
    struct cpu *self = (struct cpu *)engine;
    const struct align_kernel *kernel = self->instructions.align[engine->metric.precision];
    int64_t tasks = 0;
    for (int64_t center = 0; center < batch->centers->shape.count; center++)
        tasks += tasks_of(batch, center, kernel->lanes);
    if (tasks == 0)
        return 0;
    const size_t bytes = aligner_thread_bytes(kernel, &engine->metric, &engine->shard->shape,
                                              &batch->centers->shape);
    const struct workspace limits = {.shard = engine->shard,
                                     .scratch_limit = engine->scratch_bytes};
    const int threads = workspace_threads(&limits, bytes, min64(self->threads, tasks));
    void *memory = allocate(threads * (int64_t)bytes + SCRATCH_ALIGNMENT, 1, "warping paths", err);
    if (!memory)
        return ERR_RESOURCE;
#pragma omp parallel num_threads(threads)
    take_tasks(self, kernel, batch, tasks,
               (char *)scratch_aligned(memory) + (size_t)omp_get_thread_num() * bytes);
    free(memory);
    return stop_flag_clear(&self->stop, 0, err);
}
