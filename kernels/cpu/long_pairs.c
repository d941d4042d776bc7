#include "kernels/cpu/long_pairs.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Pairs are collected until there are this many, and then computed. */
enum { MOST_WAITING = 512 };

/* With at least this many pairs for each thread, threads do not share a pair. */
enum { PAIRS_THAT_FILL_A_THREAD = 8 };

struct pair {
    int64_t query, member;
    double *cost;
};

struct long_pairs {
    const struct wavefront_kernel *kernel;
    const struct workspace *space;
    struct wavefront_plan plan;
    int threads;
    /* For each thread there is a slot: its scratch, and then the edge and progress of a pair. */
    char *memory, *slots;
    struct pair waiting[MOST_WAITING];
    int64_t count;
};

static size_t progress_bytes(const struct wavefront_plan *plan)
{
    return plan->threads > 1
               ? (size_t)round_up(plan->strips * (int64_t)sizeof(int64_t), SCRATCH_ALIGNMENT)
               : 0;
}

static size_t slot_bytes(const struct wavefront_plan *plan)
{
    return plan->scratch_bytes + plan->edge_bytes + progress_bytes(plan);
}

double long_pairs_thread_bytes(const struct wavefront_kernel *kernel, const struct metric *metric,
                               const struct shape *shard, const struct shape *queries)
{
    /* One thread has the widest strips, and countless threads have the most. */
    const struct wavefront_plan alone = kernel->plan(metric, shard, queries, 1),
                                shared = kernel->plan(metric, shard, queries, INT32_MAX);
    return (double)(slot_bytes(&alone) + progress_bytes(&shared));
}

static void make_plan(struct long_pairs *self, const struct cpu *cpu, const struct workspace *space,
                      int64_t pairs)
{
    const bool shares = pairs < PAIRS_THAT_FILL_A_THREAD * (int64_t)cpu->threads;
    self->kernel = cpu->instructions.wavefront[space->metric.precision];
    self->space = space;
    self->plan = self->kernel->plan(&space->metric, &space->shard->shape, &space->queries->shape,
                                    shares ? cpu->threads : 1);
    self->plan.threads = shares ? min64(self->plan.threads, cpu->threads) : 1;
    self->threads = workspace_threads(space, slot_bytes(&self->plan),
                                      min64(cpu->threads, pairs * self->plan.threads));
    self->memory = NULL;
    self->count = 0;
}

bool long_pairs_are_quicker(const struct cpu *cpu, const struct workspace *space, int64_t pairs,
                            int64_t vectors)
{
    const struct shape *shard = &space->shard->shape, *queries = &space->queries->shape;
    if (metric_is_diagonal(&space->metric, shard, queries) ||
        metric_uses_elastic_kernel(&space->metric))
        return false;
    struct long_pairs self;
    make_plan(&self, cpu, space, pairs);
    const int threads = workspace_threads(
        space, space->kernel->needs(&space->metric, shard, queries).scratch_bytes, cpu->threads);
    /* Times are in units of one average pair in one lane. A vector takes as long as its longest
     * series, and a query's last vector holds the longest of all. */
    const double uneven = 1 + ((double)shard->max_length / shape_mean_length(shard) - 1) *
                                  fmin(1, (double)queries->count / (double)vectors);
    const double by_series = (double)ceil_div(vectors, threads) * uneven;
    const double turns = self.plan.threads > 1 ? (double)pairs / self.threads
                                               : (double)ceil_div(pairs, self.threads);
    const double margin = 1.25; /* near a draw, the estimates cannot tell */
    return margin * turns * self.plan.overhead / space->kernel->lanes < by_series;
}

/* A series is at cost 0 from its copy, which spares the diagonal of a set's matrix. */
static bool costs_nothing(const struct workspace *space, struct pair pair)
{
    const struct metric_traits *traits = metric_traits(&space->metric);
    const struct series_set *shard = space->shard, *queries = space->queries;
    const int64_t length = shape_length(&shard->shape, pair.member);
    return traits->fits_diagonal_kernel && traits->falls_with_radius &&
           length == shape_length(&queries->shape, pair.query) &&
           memcmp(series_values(shard, pair.member), series_values(queries, pair.query),
                  (size_t)(length * shard->shape.channels) * precision_size(shard->precision)) == 0;
}

static char *edge_in(const struct long_pairs *self, int64_t slot)
{
    return self->slots + (size_t)slot * slot_bytes(&self->plan) + self->plan.scratch_bytes;
}

static void *progress_in(const struct long_pairs *self, int64_t slot)
{
    return edge_in(self, slot) + self->plan.edge_bytes;
}

/* A task for all strips of one path, in the calling thread's slot. */
static struct wavefront_task task_for(const struct long_pairs *self, struct pair pair, int64_t path)
{
    const struct workspace *space = self->space;
    char *edge = edge_in(self, omp_get_thread_num());
    return (struct wavefront_task){.plan = &self->plan,
                                   .metric = &space->metric,
                                   .shard = space->shard,
                                   .queries = space->queries,
                                   .query = pair.query,
                                   .member = pair.member,
                                   .path = path,
                                   .strips = {0, self->plan.strips},
                                   .scratch = edge - self->plan.scratch_bytes,
                                   .edge = edge,
                                   .cost = pair.cost,
                                   .stop = space->stop};
}

static void compute_singly(const struct long_pairs *self, int64_t paths)
{
#pragma omp parallel for schedule(dynamic) num_threads(self->threads)
    for (int64_t i = 0; i < self->count; i++) {
        for (int64_t path = 0; path < paths && !stop_flag_poll(self->space->stop); path++) {
            const struct wavefront_task task = task_for(self, self->waiting[i], path);
            self->kernel->run(&task);
        }
    }
}

/* All threads share the strips of `count` pairs, at most one pair for each slot. Strips are started
 * in order, so the one that a thread waits for is always running. */
static void compute_together(const struct long_pairs *self, const struct pair *pairs, int64_t count,
                             int64_t path)
{
    _Atomic int64_t started = 0;
    for (int64_t slot = 0; slot < count; slot++)
        memset(progress_in(self, slot), 0, progress_bytes(&self->plan));
#pragma omp parallel num_threads(self->threads)
    while (!stop_flag_poll(self->space->stop)) {
        const int64_t i = started++;
        if (i >= count * self->plan.strips)
            break;
        struct wavefront_task task = task_for(self, pairs[i % count], path);
        task.strips = (struct range){i / count, i / count + 1};
        task.edge = edge_in(self, i % count);
        task.progress = progress_in(self, i % count);
        self->kernel->run(&task);
    }
}

static void compute_waiting(struct long_pairs *self)
{
    const int64_t paths = metric_paths(&self->space->metric, self->space->shard->shape.channels);
    const int64_t at_once = even_piece(self->count, self->threads);
    if (self->plan.threads == 1)
        compute_singly(self, paths);
    else
        for (int64_t first = 0; first < self->count; first += at_once)
            for (int64_t path = 0; path < paths; path++)
                compute_together(self, self->waiting + first, min64(at_once, self->count - first),
                                 path);
    self->count = 0;
}

static void add_pair(struct long_pairs *self, struct pair pair)
{
    if (costs_nothing(self->space, pair))
        *pair.cost = 0;
    else
        self->waiting[self->count++] = pair;
    if (self->count == MOST_WAITING)
        compute_waiting(self);
}

static int start(struct long_pairs *self, const struct cpu *cpu, const struct workspace *space,
                 int64_t pairs, struct error *err)
{
    make_plan(self, cpu, space, pairs);
    self->memory = allocate(self->threads * (int64_t)slot_bytes(&self->plan) + SCRATCH_ALIGNMENT, 1,
                            "the threads' work space", err);
    if (!self->memory)
        return ERR_RESOURCE;
    self->slots = scratch_aligned(self->memory);
    return 0;
}

static void finish(struct long_pairs *self)
{
    compute_waiting(self);
    free(self->memory);
}

int long_pairs_compute_block(const struct cpu *cpu, const struct workspace *space,
                             struct range rows, struct range series, struct error *err)
{
    struct long_pairs self;
    const int rc = start(&self, cpu, space, range_size(rows) * range_size(series), err);
    if (rc)
        return rc;
    for (int64_t i = range_size(series) - 1; i >= 0; i--) /* longest first */
        for (int64_t q = 0; q < range_size(rows); q++)
            add_pair(&self,
                     (struct pair){rows.begin + q, order_at(&space->columns, series.begin + i),
                                   space->costs + q * space->cost_stride + i});
    finish(&self);
    return 0;
}

int long_pairs_compute_listed(const struct cpu *cpu, const struct workspace *space,
                              const struct pair_list *pairs, struct error *err)
{
    const int64_t queries = pairs->queries->shape.count;
    struct long_pairs self;
    const int rc = start(&self, cpu, space, pairs->starts[queries], err);
    if (rc)
        return rc;
    for (int64_t q = 0; q < queries; q++)
        for (int64_t i = pairs->starts[q]; i < pairs->starts[q + 1]; i++)
            add_pair(&self, (struct pair){q, pairs->members[i], pairs->costs + i});
    finish(&self);
    return 0;
}
