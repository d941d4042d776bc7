/* The CPU back end: picks an instruction set, and spreads blocks of pairs over threads. */
#include "kernels/cpu/cpu.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Costs are held for one block of pairs at a time: 8 MB. */
enum { BLOCK_SERIES = 4096, BLOCK_QUERIES = 256, TASKS_PER_THREAD = 8, SCRATCH_BYTES = 160 * MIB };

/* What one call works in. */
struct workspace {
    struct lanes_needs needs;
    char *memory, *scratch; /* the latter is aligned; needs.scratch_bytes for each thread */
    int threads;
    struct order columns; /* so that the lanes of a vector have like lengths */
    double *costs;
    int64_t cost_stride;
};

static int make_scratch(const struct cpu *self, const struct series_set *queries, int64_t tasks,
                        struct workspace *space, struct error *err)
{
    const struct series_set *shard = self->base.shard;
    space->needs = self->kernel->needs(&self->base.metric, &shard->shape, &queries->shape);
    /* With enormous series, fewer threads keep a rank within the memory that it promises. */
    int64_t bytes = (int64_t)space->needs.scratch_bytes;
    int64_t shard_bytes = shape_values(&shard->shape, (struct range){0, shard->shape.count}) *
                          (int64_t)precision_size(shard->precision);
    space->threads =
        (int)clamp64((SCRATCH_BYTES + shard_bytes / 2) / bytes, 1, min64(self->threads, tasks));
    space->memory =
        allocate(space->threads * bytes + SCRATCH_ALIGNMENT, 1, "the threads' work space", err);
    if (!space->memory)
        return ERR_RESOURCE;
    space->scratch = scratch_aligned(space->memory);
    return 0;
}

static struct lanes_task task_for(const struct cpu *self, const struct workspace *space,
                                  const struct series_set *queries, struct range run)
{
    return (struct lanes_task){.metric = &self->base.metric,
                               .shard = self->base.shard,
                               .queries = queries,
                               .run = run,
                               .cost_stride = space->cost_stride,
                               .scratch = space->scratch + (size_t)omp_get_thread_num() *
                                                               space->needs.scratch_bytes};
}

/* `series` are positions in the order of columns. */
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
        struct lanes_task task =
            task_for(self, space, queries, range_from(rows.begin + row, run, rows.end));
        task.costs = space->costs + row * space->cost_stride + column;
        for (int lane = 0; lane < lanes; lane++)
            task.members[lane] =
                order_at(&space->columns, min64(series.begin + column + lane, series.end - 1));
        self->kernel->run(&task);
    }
}

static void take_rows(const struct cpu *self, const struct workspace *space,
                      const struct batch *batch, struct range rows, struct range series)
{
    int64_t width = range_size(batch->columns);
#pragma omp parallel for num_threads(space->threads)
    for (int64_t q = rows.begin; q < rows.end; q++) {
        const double *costs = space->costs + (q - rows.begin) * space->cost_stride;
        for (int64_t i = series.begin; i < series.end; i++) {
            int64_t member = order_at(&space->columns, i);
            struct neighbor candidate = {costs[i - series.begin],
                                         self->base.shard->first_id + member, 0};
            if (batch->costs)
                batch->costs[q * width + member - batch->columns.begin] = candidate.cost;
            if (batch->lists && !batch_excludes(batch, q, member))
                topk_offer(batch->lists + q * batch->k, batch->k, candidate);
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
            if (!batch_excludes(batch, q, member))
                topk_offer(heap, batch->k,
                           (struct neighbor){cost, batch->queries->first_id + q, 0});
        }
        if (rows.end == batch->queries->shape.count)
            topk_sort_heap(heap, batch->k);
    }
}

static int cpu_compare(struct engine *engine, const struct batch *batch, struct error *err)
{
    const struct cpu *self = (struct cpu *)engine;
    int64_t count = range_size(batch->columns), queries = batch->queries->shape.count;
    batch_clear(batch);
    if (count == 0)
        return 0;

    struct workspace space = {.cost_stride =
                                  ceil_div(min64(count, BLOCK_SERIES), MAX_LANES) * MAX_LANES};
    int64_t block_queries = even_piece(queries, BLOCK_QUERIES);
    space.costs = allocate(block_queries * space.cost_stride, sizeof *space.costs, "costs", err);
    int rc = space.costs
                 ? order_by_length(&engine->shard->shape, batch->columns, &space.columns, err)
                 : ERR_RESOURCE;
    rc = rc ? rc
            : make_scratch(self, batch->queries, ceil_div(count, self->kernel->lanes) * queries,
                           &space, err);
    for (int64_t q = 0; q < queries && !rc; q += block_queries) {
        struct range rows = range_from(q, block_queries, queries);
        for (int64_t first = 0; first < count; first += BLOCK_SERIES) {
            struct range series = range_from(first, BLOCK_SERIES, count);
            compute_block(self, &space, batch->queries, rows, series);
            take_rows(self, &space, batch, rows, series);
            if (batch->reverse_lists)
                take_columns(&space, batch, rows, series);
        }
    }
    free(space.costs);
    free(space.columns.indices);
    free(space.memory);
    return rc;
}

static int cpu_compare_listed(struct engine *engine, const struct pair_list *pairs,
                              struct error *err)
{
    const struct cpu *self = (struct cpu *)engine;
    const int64_t queries = pairs->queries->shape.count, lanes = self->kernel->lanes;
    struct workspace space = {0};
    if (pairs->starts[queries] == 0)
        return 0;
    int rc = make_scratch(self, pairs->queries, queries, &space, err);
    if (rc)
        return rc;
#pragma omp parallel for schedule(dynamic) num_threads(space.threads)
    for (int64_t q = 0; q < queries; q++) {
        for (int64_t first = pairs->starts[q], end = pairs->starts[q + 1]; first < end;
             first += lanes) {
            double costs[MAX_LANES];
            struct lanes_task task =
                task_for(self, &space, pairs->queries, (struct range){q, q + 1});
            task.costs = costs;
            for (int64_t lane = 0; lane < lanes; lane++)
                task.members[lane] = pairs->members[min64(first + lane, end - 1)];
            self->kernel->run(&task);
            memcpy(pairs->costs + first, costs, (size_t)min64(lanes, end - first) * sizeof *costs);
        }
    }
    free(space.memory);
    return 0;
}

static int cpu_load(struct engine *engine, const struct series_set *shard,
                    const struct metric *metric, struct error *err)
{
    (void)err;
    struct cpu *self = (struct cpu *)engine;
    engine->shard = shard;
    engine->metric = *metric;
    self->kernel = self->instructions.lanes[metric->precision];
    return 0;
}

#define KERNELS_FOR(set)                                                                           \
    .lanes = {&lanes_##set##_f32, &lanes_##set##_f64},                                             \
    .slide = {&slide_##set##_f32, &slide_##set##_f64}

/* The widest set that this processor runs, unless WARPKIN_SIMD names one. */
static int choose_instructions(struct instruction_set *chosen, struct error *err)
{
    const struct instruction_set sets[] = {
#ifdef __x86_64__
        {"avx512", __builtin_cpu_supports("avx512f"), 3e10, KERNELS_FOR(avx512)},
        {"avx2", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), 2e10,
         KERNELS_FOR(avx2)},
#endif
        {"portable", true, 2e9, KERNELS_FOR(portable)},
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
    free(engine);
}

const struct backend backend_cpu = {
    "cpu", cpu_open, cpu_load, cpu_compare, cpu_compare_listed, cpu_close, cpu_open_scanner};
