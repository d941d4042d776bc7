/* The CPU's scanner: a thread takes one stretch at a time. Windows that their lower bound does not
 * rule out are copied, and measured as ordinary series, one in each SIMD lane. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "kernels/cpu/cpu.h"

enum { LONGEST_STRETCH = 1 << 16 };

struct cpu_scanner {
    struct scanner base;
    struct stop_flag *stop;
    const struct lanes_kernel *lanes;
    const struct slide_kernel *slide;
    int threads;
    struct hit *hits;
    int64_t capacity;
};

/* One stretch's windows that wait until there is one for each lane. */
struct window_queue {
    const struct cpu_scanner *owner;
    const struct slide_task *task;
    struct metric metric;
    struct series_set query, windows;
    void *scratch;
    int64_t waiting[MAX_LANES], waiting_count;
    struct hit *hits; /* the current tile's hit or, in detail, the stretch's first */
    double limit;     /* a window that costs more cannot be a hit */
    uint64_t measured;
    struct stop_poll poll;
};

static void measure_waiting(struct window_queue *queue)
{
    const int64_t count = queue->waiting_count;
    const int64_t length = queue->windows.shape.max_length;
    queue->waiting_count = 0;
    if (count == 0 ||
        stop_poll_after(&queue->poll, length * length * queue->windows.shape.channels))
        return;
    double costs[MAX_LANES] = {0};
    struct lanes_task lanes = {&queue->metric,
                               &queue->windows,
                               &queue->query,
                               .run = {0, 1},
                               .costs = costs,
                               .scratch = queue->scratch,
                               .stop = queue->owner->stop};
    for (int64_t lane = 0; lane < queue->owner->lanes->lanes; lane++)
        lanes.members[lane] = min64(lane, count - 1);
    for (int64_t lane = 0; lane < count; lane++)
        recording_window(queue->owner->base.signal, queue->waiting[lane], length,
                         queue->metric.znorm, series_values(&queue->windows, lane));
    queue->owner->lanes->run(&lanes);
    for (int64_t lane = 0; lane < count; lane++) {
        const struct hit hit = {costs[lane], queue->waiting[lane]};
        if (hit.cost > queue->limit)
            continue;
        if (queue->task->scan->in_detail) {
            queue->hits[hit.position - queue->task->stretch->positions.begin] = hit;
        } else if (hit_precedes(hit, *queue->hits)) {
            *queue->hits = hit;
            queue->limit = hit.cost;
        }
    }
    queue->measured += (uint64_t)count;
}

/* Queues a window if its bound is within the limit. The bound then becomes NaN, so that no window
 * is queued twice. */
static void offer(struct window_queue *queue, int64_t position, double *bound)
{
    if (!(*bound <= queue->limit))
        return;
    *bound = NAN;
    queue->waiting[queue->waiting_count++] = position;
    if (queue->waiting_count == queue->owner->lanes->lanes)
        measure_waiting(queue);
}

static void search_tile(struct window_queue *queue, struct range tile, double *bounds)
{
    const int64_t size = range_size(tile);
    const int64_t bounds_work =
        BOUND_WINDOWS * shape_all_values(&queue->query.shape) / queue->owner->lanes->lanes;
    for (int64_t at = tile.begin; at < tile.end; at += BOUND_WINDOWS) {
        if (stop_poll_after(&queue->poll, bounds_work))
            return;
        queue->owner->slide->bound_windows(queue->task, range_from(at, BOUND_WINDOWS, tile.end),
                                           bounds + (at - tile.begin));
    }
    /* The window with the least bound in each part of the tile goes first, to lower the limit
     * early. */
    const int64_t part = ceil_div(size, queue->owner->lanes->lanes);
    for (int64_t first = 0; first < size; first += part) {
        int64_t best = first;
        for (int64_t i = first; i < min64(first + part, size); i++)
            best = bounds[i] < bounds[best] ? i : best;
        offer(queue, tile.begin + best, &bounds[best]);
    }
    for (int64_t i = 0; i < size; i++)
        offer(queue, tile.begin + i, &bounds[i]);
    measure_waiting(queue);
}

static int search_windows(struct cpu_scanner *self, const struct slide_task *task, struct hit *hits,
                          struct error *err)
{
    const struct stretch *stretch = task->stretch;
    const struct series_set *queries = task->scan->queries;
    const struct terms terms = task->scan->terms[stretch->query];
    const int64_t length = slide_length(task);
    struct window_queue queue = {
        self,
        task,
        self->base.matching.metric,
        series_view(queries, length, series_values(queries, stretch->query)),
        series_view(queries, length,
                    allocate(self->lanes->lanes * queries->shape.channels * length,
                             precision_size(queries->precision), "windows", err)),
        .hits = hits,
        .poll = {.flag = self->stop}};
    queue.metric.radius = terms.radius;
    queue.windows.shape.count = self->lanes->lanes;
    const size_t bytes =
        self->lanes->needs(&queue.metric, &queue.windows.shape, &queue.query.shape).scratch_bytes;
    void *memory = allocate(1, bytes + SCRATCH_ALIGNMENT, "the threads' work space", err);
    double *bounds = allocate(stretch->tile, sizeof *bounds, "lower bounds", err);
    const int rc = memory && bounds && queue.windows.values ? 0 : ERR_RESOURCE;
    for (int64_t at = stretch->positions.begin; at < stretch->positions.end && !rc;
         at += stretch->tile, queue.hits += !task->scan->in_detail) {
        queue.scratch = scratch_aligned(memory);
        queue.limit = terms.threshold;
        search_tile(&queue, range_from(at, stretch->tile, stretch->positions.end), bounds);
    }
#pragma omp atomic
    self->base.measured += queue.measured;
    free(queue.windows.values);
    free(memory);
    free(bounds);
    return rc;
}

struct scanning {
    struct cpu_scanner *self;
    const struct scan *scan;
};

static int search_stretch(void *context, int64_t index, struct error *err)
{
    const struct scanning *scanning = context;
    struct cpu_scanner *self = scanning->self;
    const struct slide_task task = {&self->base, scanning->scan, &scanning->scan->stretches[index],
                                    self->stop};
    if (stop_flag_poll(self->stop))
        return 0;
    struct hit *hits = self->hits + task.stretch->first_hit;
    for (int64_t i = 0; i < stretch_hits(task.stretch, task.scan->in_detail); i++)
        hits[i] = (struct hit){INFINITY, 0};
    if (self->base.matching.windows)
        return search_windows(self, &task, hits, err);
    void *memory = allocate(self->slide->scratch_bytes(&task) + SCRATCH_ALIGNMENT, 1,
                            "the threads' work space", err);
    if (!memory)
        return ERR_RESOURCE;
    self->slide->free_ends(&task, scratch_aligned(memory), hits);
    free(memory);
    return 0;
}

static int cpu_scan(struct scanner *scanner, const struct scan *scan, const struct hit **hits,
                    struct error *err)
{
    struct cpu_scanner *self = (struct cpu_scanner *)scanner;
    struct hit *room =
        grow(self->hits, &self->capacity, scan_hits(scan), sizeof *room, "matches", err);
    if (!room)
        return ERR_RESOURCE;
    *hits = self->hits = room;
    const int rc = in_parallel(self->threads, scan->count, search_stretch,
                               &(struct scanning){self, scan}, err);
    return stop_flag_clear(self->stop, rc, err);
}

static void cpu_close_scanner(struct scanner *scanner)
{
    free(((struct cpu_scanner *)scanner)->hits);
    free(scanner);
}

int cpu_open_scanner(struct engine *engine, const struct recording *signal,
                     const struct matching *matching, struct scanner **scanner, struct error *err)
{
    struct cpu *cpu = (struct cpu *)engine;
    const int rc = engine_check_matching(engine, matching, err);
    if (rc)
        return rc;
    if (matching_takes_window_pairs(matching))
        return engine_open_window_pairs(engine, signal, matching, cpu->threads, scanner, err);
    struct cpu_scanner *self = allocate(1, sizeof *self, "the CPU back end", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct scanner){cpu_scan,
                                  cpu_close_scanner,
                                  signal,
                                  *matching,
                                  .concurrent_stretches = cpu->threads,
                                  .longest_stretch = LONGEST_STRETCH};
    self->stop = &cpu->stop;
    self->lanes = cpu->instructions.lanes[signal->precision];
    self->slide = cpu->instructions.slide[signal->precision];
    self->threads = cpu->threads;
    *scanner = &self->base;
    return 0;
}
