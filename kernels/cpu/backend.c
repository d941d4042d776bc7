/* The CPU back end: picks an instruction set, and spreads blocks of pairs over threads. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/cpu/abandoning.h"
#include "kernels/cpu/aligner.h"
#include "kernels/cpu/cascade.h"
#include "kernels/cpu/long_pairs.h"

static int compare_without_bounds(struct cpu *self, struct workspace *space,
                                  const struct batch *batch, struct error *err)
{
    const int64_t count = range_size(batch->columns), queries = batch->queries->shape.count;
    const int64_t block_queries = even_piece(queries, BLOCK_QUERIES);
    const bool is_long = long_pairs_are_quicker(self, space, count * queries,
                                                ceil_div(count, self->kernel->lanes) * queries);
    if (is_long) { /* only one kernel at a time may hold scratch */
        free(space->memory);
        space->memory = space->scratch = NULL;
    }
    for (int64_t q = 0; q < queries; q += block_queries) {
        struct range rows = range_from(q, block_queries, queries);
        for (struct range series = {0, 0}; series.end < count;) {
            series = range_from(series.end, BLOCK_SERIES, count);
            if (!is_long)
                block_compute(space, rows, series);
            else if (long_pairs_compute_block(self, space, rows, series, err))
                return ERR_RESOURCE;
            block_deliver(space, batch, rows, series);
        }
    }
    self->base.settled[STAGE_EXACT] += (uint64_t)(count * queries);
    return 0;
}

static struct workspace workspace_for(struct cpu *self, const struct series_set *queries)
{
    return (struct workspace){self->kernel,        self->base.metric,
                              self->base.shard,    .queries = queries,
                              .stop = &self->stop, .scratch_limit = self->base.scratch_bytes};
}

static int cpu_compare(struct engine *engine, const struct batch *batch, struct error *err)
{
    struct cpu *self = (struct cpu *)engine;
    int64_t count = range_size(batch->columns), queries = batch->queries->shape.count;
    batch_clear(batch);
    if (count == 0)
        return 0;

    struct workspace space = workspace_for(self, batch->queries);
    space.cost_stride = round_up(min64(count, BLOCK_SERIES), MAX_LANES);
    space.costs = allocate(min64(queries, BLOCK_QUERIES) * space.cost_stride, sizeof *space.costs,
                           "costs", err);
    int rc = space.costs
                 ? order_by_length(&engine->shard->shape, batch->columns, &space.columns, err)
                 : ERR_RESOURCE;
    rc =
        rc ? rc
           : workspace_prepare(
                 &space, min64(self->threads, ceil_div(count, self->kernel->lanes) * queries), err);
    bool is_pruned = false;
    if (!rc && batch_may_prune(batch, engine))
        rc = cascade_compare(self, &space, batch, &is_pruned, err);
    if (!rc && !is_pruned)
        rc = abandoning_applies(self, batch) ? abandoning_compare(self, &space, batch, err)
                                             : compare_without_bounds(self, &space, batch, err);
    free(space.costs);
    free(space.columns.indices);
    free(space.memory);
    return stop_flag_clear(&self->stop, rc, err);
}

static int cpu_compare_listed(struct engine *engine, const struct pair_list *pairs,
                              struct error *err)
{
    struct cpu *self = (struct cpu *)engine;
    const int64_t queries = pairs->queries->shape.count, lanes = self->kernel->lanes;
    struct workspace space = workspace_for(self, pairs->queries);
    if (pairs->starts[queries] == 0)
        return 0;
    int64_t vectors = 0;
    for (int64_t q = 0; q < queries; q++)
        vectors += ceil_div(pairs->starts[q + 1] - pairs->starts[q], lanes);
    if (long_pairs_are_quicker(self, &space, pairs->starts[queries], vectors))
        return stop_flag_clear(&self->stop, long_pairs_compute_listed(self, &space, pairs, err),
                               err);
    int rc = workspace_prepare(&space, min64(self->threads, queries), err);
    if (rc)
        return rc;
#pragma omp parallel for schedule(dynamic) num_threads(space.threads)
    for (int64_t q = 0; q < queries; q++) {
        for (int64_t first = pairs->starts[q], end = pairs->starts[q + 1];
             first < end && !stop_flag_poll(&self->stop); first += lanes) {
            double costs[MAX_LANES];
            struct lanes_task task = workspace_task(&space, (struct range){q, q + 1});
            task.costs = costs;
            for (int64_t lane = 0; lane < lanes; lane++)
                task.members[lane] = pairs->members[min64(first + lane, end - 1)];
            self->kernel->run(&task);
            memcpy(pairs->costs + first, costs, (size_t)min64(lanes, end - first) * sizeof *costs);
        }
    }
    free(space.memory);
    return stop_flag_clear(&self->stop, 0, err);
}

static const struct lanes_kernel *kernel_for(const struct instruction_set *set,
                                             const struct metric *metric)
{
    const struct metric rest = metric_after_derivative(metric);
    return (metric_uses_elastic_kernel(&rest) ? set->elastic : set->lanes)[metric->precision];
}

static int cpu_load(struct engine *engine, const struct series_set *shard,
                    const struct metric *metric, struct error *err)
{
    struct cpu *self = (struct cpu *)engine;
    const int rc = engine_check_metric(engine, metric, err);
    if (rc)
        return rc;
    engine->shard = shard;
    engine->metric = *metric;
    self->cascade.is_chosen = false;
    self->kernel = kernel_for(&self->instructions, metric);
    return 0;
}

#define KERNELS_FOR(set)                                                                           \
    .lanes = {&lanes_##set##_f32, &lanes_##set##_f64},                                             \
    .elastic = {&elastic_##set##_f32, &elastic_##set##_f64},                                       \
    .projected = {&projected_##set##_f32, &projected_##set##_f64},                                 \
    .slide = {&slide_##set##_f32, &slide_##set##_f64},                                             \
    .wavefront = {&wavefront_##set##_f32, &wavefront_##set##_f64},                                 \
    .within = {within_##set##_f32, within_##set##_f64}, .convolve = &convolve_##set##_f32,         \
    .align = {&align_##set##_f32, &align_##set##_f64}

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

struct cpu_needs cpu_needs_for(const struct metric *metric, const struct shape *shard,
                               const struct shape *queries)
{
    struct instruction_set instructions;
    struct error ignored; /* opening the back end reports it */
    if (choose_instructions(&instructions, &ignored))
        return (struct cpu_needs){0};
    const int64_t costs = min64(queries->count, BLOCK_QUERIES) * min64(shard->count, BLOCK_SERIES);
    const int64_t boxed = min64(cascade_block_width(shard), shard->count);
    /* Boxes are compared in DTW's kernel, whatever the metric. */
    const struct lanes_kernel *exact = kernel_for(&instructions, metric),
                              *of_boxes = metric_traits(metric)->has_box_bound
                                              ? instructions.lanes[metric->precision]
                                              : exact;
    const double lanes_bytes = fmax((double)exact->needs(metric, shard, queries).scratch_bytes,
                                    (double)of_boxes->needs(metric, shard, queries).scratch_bytes);
    return (struct cpu_needs){
        fmax(lanes_bytes, long_pairs_thread_bytes(instructions.wavefront[metric->precision], metric,
                                                  shard, queries)),
        (double)costs * sizeof(double),
        (double)(boxed * shard->channels * shard->max_length) *
            (double)precision_size(metric->precision),
        (double)aligner_thread_bytes(instructions.align[metric->precision], metric, shard,
                                     queries)};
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

static int cpu_open_joiner(struct engine *engine, struct grid *grid, const struct series_set *a,
                           const struct series_set *b, struct joiner **opened, struct error *err)
{
    const struct cpu *self = (struct cpu *)engine;
    return host_joiner_open(self->instructions.within[grid->precision], self->threads, grid, a, b,
                            opened, err);
}

static int cpu_integrate(struct engine *engine, struct range pieces, struct piece_areas *each,
                         struct error *err)
{
    (void)err;
#pragma omp parallel for num_threads(((struct cpu *)engine)->threads)
    for (int64_t piece = pieces.begin; piece < pieces.end; piece++)
        each[piece - pieces.begin] = integral_piece(piece);
    return 0;
}

static void cpu_close(struct engine *engine)
{
    free(((struct cpu *)engine)->basis);
    free(engine);
}

const struct backend backend_cpu = {"cpu",
                                    cpu_open,
                                    cpu_load,
                                    cpu_compare,
                                    cpu_compare_listed,
                                    cpu_close,
                                    cpu_open_scanner,
                                    cpu_open_joiner,
                                    cpu_integrate,
                                    .is_tuned = true,
                                    .open_features = cpu_open_features,
                                    .align = cpu_align};
