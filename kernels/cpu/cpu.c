/* The CPU back end: picks an instruction set, and spreads blocks of pairs over threads. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/backend.h"
#include "kernels/cpu/lanes.h"

/* Costs are held for one block of pairs at a time: 8 MB. */
enum { BLOCK_SERIES = 4096, BLOCK_QUERIES = 256, TASKS_PER_THREAD = 8, SCRATCH_BYTES = 160 * MIB };

struct instruction_set {
    const char *name;
    bool usable;
    double work_per_second;
    const struct lanes_kernel *f32, *f64;
};

struct cpu {
    struct engine base;
    struct instruction_set instructions;
    int threads;
    const struct series_set *shard;
    struct metric metric;
    const struct lanes_kernel *kernel;
    int64_t *order; /* so that the lanes of a vector have like lengths; NULL for file order */
};

/* What one call of cpu_nearest works in. */
struct workspace {
    struct lanes_needs needs;
    char *scratch; /* aligned; needs.scratch_bytes for each thread */
    int threads;
    double *costs;
    int64_t cost_stride;
};

static int64_t series_at(const struct cpu *self, int64_t position)
{
    return self->order ? self->order[position] : position;
}

static void compute_block(const struct cpu *self, const struct workspace *space,
                          const struct series_set *queries, struct range rows, struct range series)
{
    int lanes = self->kernel->lanes;
    int64_t groups = ceil_div(range_size(series), lanes);
    int64_t spread = groups * range_size(rows) / ((int64_t)space->threads * TASKS_PER_THREAD);
    int64_t run = even_piece(range_size(rows), min64(spread, space->needs.longest_run));
    int64_t runs = ceil_div(range_size(rows), run);
#pragma omp parallel for schedule(dynamic) num_threads(space->threads)
    for (int64_t i = 0; i < groups * runs; i++) {
        int64_t column = (groups - 1 - i / runs) * lanes, row = i % runs * run; /* longest first */
        struct lanes_task task = {.metric = &self->metric,
                                  .shard = self->shard,
                                  .queries = queries,
                                  .run = range_from(rows.begin + row, run, rows.end),
                                  .costs = space->costs + row * space->cost_stride + column,
                                  .cost_stride = space->cost_stride,
                                  .scratch = space->scratch + (size_t)omp_get_thread_num() *
                                                                  space->needs.scratch_bytes};
        for (int lane = 0; lane < lanes; lane++)
            task.members[lane] =
                series_at(self, min64(series.begin + column + lane, series.end - 1));
        self->kernel->run(&task);
    }
}

static void select_from_block(const struct cpu *self, const struct workspace *space,
                              const struct knn_batch *batch, struct range rows, struct range series)
{
#pragma omp parallel for num_threads(space->threads)
    for (int64_t q = rows.begin; q < rows.end; q++) {
        const double *costs = space->costs + (q - rows.begin) * space->cost_stride;
        struct neighbor *heap = batch->lists + q * batch->k;
        for (int64_t i = series.begin; i < series.end; i++)
            topk_offer(heap, batch->k,
                       (struct neighbor){costs[i - series.begin],
                                         self->shard->first_id + series_at(self, i)});
        if (series.end == self->shard->shape.count)
            topk_sort_heap(heap, batch->k);
    }
}

static int cpu_nearest(struct engine *engine, const struct knn_batch *batch, struct error *err)
{
    const struct cpu *self = (struct cpu *)engine;
    int64_t count = self->shard->shape.count, queries = batch->queries->shape.count;
    topk_clear(batch->lists, queries * batch->k);
    if (count == 0)
        return 0;

    struct workspace space = {
        .needs = self->kernel->needs(&self->metric, &self->shard->shape, &batch->queries->shape),
        .threads = (int)min64(self->threads, ceil_div(count, self->kernel->lanes) * queries),
        .cost_stride = ceil_div(min64(count, BLOCK_SERIES), MAX_LANES) * MAX_LANES};
    /* With enormous series, fewer threads keep a rank within the memory that it promises. */
    int64_t spare = SCRATCH_BYTES + shape_values(&self->shard->shape, (struct range){0, count}) *
                                        (int64_t)precision_size(self->shard->precision) / 2;
    space.threads = (int)clamp64(spare / (int64_t)space.needs.scratch_bytes, 1, space.threads);
    int64_t block_queries = even_piece(queries, BLOCK_QUERIES);
    char *memory = allocate(space.threads * (int64_t)space.needs.scratch_bytes + SCRATCH_ALIGNMENT,
                            1, "the threads' work space", err);
    space.costs = allocate(block_queries * space.cost_stride, sizeof *space.costs, "costs", err);
    int rc = memory && space.costs ? 0 : ERR_RESOURCE;
    if (!rc)
        space.scratch = memory + -(uintptr_t)memory % SCRATCH_ALIGNMENT;
    for (int64_t q = 0; q < queries && !rc; q += block_queries) {
        struct range rows = range_from(q, block_queries, queries);
        for (int64_t first = 0; first < count; first += BLOCK_SERIES) {
            struct range series = range_from(first, BLOCK_SERIES, count);
            compute_block(self, &space, batch->queries, rows, series);
            select_from_block(self, &space, batch, rows, series);
        }
    }
    free(space.costs);
    free(memory);
    return rc;
}

static int cpu_load(struct engine *engine, const struct series_set *shard,
                    const struct metric *metric, struct error *err)
{
    struct cpu *self = (struct cpu *)engine;
    self->shard = shard;
    self->metric = *metric;
    self->kernel =
        metric->precision == PRECISION_F32 ? self->instructions.f32 : self->instructions.f64;
    free(self->order);
    return shape_order_by_length(&shard->shape, &self->order, err);
}

/* The widest set that this processor runs, unless WARPKIN_SIMD names one. */
static int choose_instructions(struct instruction_set *chosen, struct error *err)
{
    const struct instruction_set sets[] = {
#ifdef __x86_64__
        {"avx512", __builtin_cpu_supports("avx512f"), 3e10, &lanes_avx512_f32, &lanes_avx512_f64},
        {"avx2", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), 2e10,
         &lanes_avx2_f32, &lanes_avx2_f64},
#endif
        {"portable", true, 2e9, &lanes_portable_f32, &lanes_portable_f64},
    };
    const char *wanted = getenv("WARPKIN_SIMD");
    for (int i = 0; i < COUNT_OF(sets); i++) {
        if (sets[i].usable && (!wanted || !*wanted || strcmp(wanted, sets[i].name) == 0)) {
            *chosen = sets[i];
            return 0;
        }
    }
    return fail(err, ERR_RESOURCE,
                "WARPKIN_SIMD is '%s', which this processor does not run; unset it, or choose "
                "another of avx512, avx2 and portable",
                wanted);
}

static int cpu_open(const struct placement *placement, struct engine **engine, struct error *err)
{
    struct instruction_set instructions;
    int rc = choose_instructions(&instructions, err);
    if (rc)
        return rc;
    struct cpu *self = allocate(1, sizeof *self, "the CPU back end", err);
    if (!self)
        return ERR_RESOURCE;
    self->instructions = instructions;
    self->threads = placement->threads;
    self->base.backend = &backend_cpu;
    self->base.work_per_second = instructions.work_per_second * self->threads;
    self->base.filling_pairs = (int64_t)self->threads * MAX_LANES * TASKS_PER_THREAD;
    snprintf(self->base.device, sizeof self->base.device, "CPU, %s, %d thread%s", instructions.name,
             self->threads, self->threads == 1 ? "" : "s");
    *engine = &self->base;
    return 0;
}

static void cpu_close(struct engine *engine)
{
    free(((struct cpu *)engine)->order);
    free(engine);
}

const struct backend backend_cpu = {"cpu", cpu_open, cpu_load, cpu_nearest, cpu_close};
