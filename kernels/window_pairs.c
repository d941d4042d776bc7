/* The window search for any metric, on any back end. A run of windows is copied into a set and
 * loaded as the engine's shard, and the query is compared with all of it. */
#include <math.h>

#include "core/memory.h"
#include "kernels/backend.h"

struct pair_scanner {
    struct scanner base;
    struct engine *engine;
    int threads;
    struct hit *hits;
    int64_t capacity;
};

/* Fills `costs` for the windows that start at `positions`. `room` holds their values. */
static int measure(const struct pair_scanner *self, const struct metric *metric,
                   struct series_set query, struct range positions, void *room, double *costs,
                   struct error *err)
{
    enum { FEWEST_VALUES_FOR_THREADS = 1 << 14 };
    struct engine *engine = self->engine;
    struct series_set windows = series_view(&query, query.shape.max_length, room);
    windows.shape.count = range_size(positions);
#pragma omp parallel for num_threads(self->threads) if (shape_all_values(&windows.shape) >=        \
                                                        FEWEST_VALUES_FOR_THREADS)
    for (int64_t i = 0; i < windows.shape.count; i++)
        recording_window(self->base.signal, positions.begin + i, windows.shape.max_length,
                         metric->znorm, series_values(&windows, i));
    struct batch batch = {&query, {0, windows.shape.count}, .k = 1};
    batch.costs = costs;
    int rc = engine_add_derivatives(&engine, metric, self->threads, err);
    rc = rc ? rc : engine->backend->load(engine, &windows, metric, err);
    rc = rc ? rc : engine->backend->compare(engine, &batch, err);
    engine_drop_derivatives(engine)->shard = NULL;
    return rc;
}

static int scan_stretch(struct pair_scanner *self, const struct scan *scan,
                        const struct stretch *stretch, struct error *err)
{
    const struct series_set *queries = scan->queries;
    const struct terms terms = scan->terms[stretch->query];
    const struct range all = stretch->positions;
    const int64_t length = shape_length(&queries->shape, stretch->query);
    const int64_t values = length * queries->shape.channels,
                  tile = scan->in_detail ? 1 : stretch->tile;
    const int64_t most = even_piece(range_size(all), max64(WINDOW_PAIR_VALUES / values, 1));
    const struct series_set query =
        series_view(queries, length, series_values(queries, stretch->query));
    struct metric metric = self->base.matching.metric;
    metric.radius = terms.radius;
    struct hit *hits = self->hits + stretch->first_hit;
    for (int64_t i = 0; i < stretch_hits(stretch, scan->in_detail); i++)
        hits[i] = (struct hit){INFINITY, 0};
    void *room = allocate(most * values, precision_size(queries->precision), "windows", err);
    double *costs = allocate(most, sizeof *costs, "costs", err);
    int rc = room && costs ? 0 : ERR_RESOURCE;
    for (struct range part = {0, all.begin}; part.end < all.end && !rc;) {
        part = range_from(part.end, most, all.end);
        rc = measure(self, &metric, query, part, room, costs, err);
        for (int64_t at = part.begin; at < part.end && !rc; at++) {
            const struct hit hit = {costs[at - part.begin], at};
            if (hit.cost <= terms.threshold && hit_precedes(hit, hits[(at - all.begin) / tile]))
                hits[(at - all.begin) / tile] = hit;
        }
    }
    self->base.measured += (uint64_t)range_size(all);
    free(room);
    free(costs);
    return rc;
}

static int scan_pairs(struct scanner *scanner, const struct scan *scan, const struct hit **hits,
                      struct error *err)
{
    struct pair_scanner *self = (struct pair_scanner *)scanner;
    struct hit *room =
        grow(self->hits, &self->capacity, scan_hits(scan), sizeof *room, "matches", err);
    int rc = room ? 0 : ERR_RESOURCE;
    *hits = self->hits = room ? room : self->hits;
    for (int64_t i = 0; i < scan->count && !rc; i++)
        rc = scan_stretch(self, scan, &scan->stretches[i], err);
    return rc;
}

static void close_pairs(struct scanner *scanner)
{
    free(((struct pair_scanner *)scanner)->hits);
    free(scanner);
}

int engine_open_window_pairs(struct engine *engine, const struct recording *signal,
                             const struct matching *matching, int threads, struct scanner **scanner,
                             struct error *err)
{
    struct pair_scanner *self = allocate(1, sizeof *self, "a search", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct pair_scanner){{scan_pairs, close_pairs, signal, *matching,
                                   .concurrent_stretches = 1, .longest_stretch = 1 << 16},
                                  engine,
                                  .threads = threads};
    *scanner = &self->base;
    return 0;
}
