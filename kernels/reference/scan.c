/* The definition in core/matching.h, written down plainly. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/reference/reference.h"

struct plain_scanner {
    struct scanner base;
    struct hit *hits;
};

static struct hit better(struct hit first, struct hit second)
{
    return second.cost < first.cost ? second : first;
}

static struct hit penalised(enum precision precision, struct hit cell, double penalty)
{
    cell.cost =
        precision == PRECISION_F32 ? (float)cell.cost + (float)penalty : cell.cost + penalty;
    return cell;
}

/* Leaves the cost matrix's last row in `row`, with each path's start. `row` has room for two
 * rows. */
static void free_ends(const struct scanner *self, const struct series_set *queries,
                      const struct stretch *stretch, struct hit *row)
{
    const struct recording *signal = self->signal;
    const enum precision precision = signal->precision;
    const int64_t width = stretch->positions.end - stretch->from;
    const struct hit none = {INFINITY, 0};
    struct hit *above = row + width;
    struct moment a = {series_values(queries, stretch->query),
                       shape_length(&queries->shape, stretch->query), 0};
    struct moment b = {recording_at(signal, 0, stretch->from), range_size(signal->held), 0};
    for (a.time = 0; a.time < a.length; a.time++) {
        for (int64_t j = 0; j < width; j++)
            above[j] = row[j];
        for (int64_t j = 0; j < width; j++) {
            struct hit best = j > 0 ? above[j - 1] : none;
            if (a.time == 0)
                best = (struct hit){0, stretch->from + j};
            else if (self->matching.steps == STEPS_CLASSIC)
                best = better(better(best, above[j]), j > 0 ? row[j - 1] : none);
            else
                best =
                    better(better(best, penalised(precision, above[j], self->matching.stay)),
                           j > 1 ? penalised(precision, above[j - 2], self->matching.skip) : none);
            b.time = j;
            row[j] = (struct hit){reference_cell(precision, best.cost, a, b, signal->channels),
                                  best.position};
        }
    }
}

static int windows(struct scanner *self, const struct scan *scan, const struct stretch *stretch,
                   struct hit *row, struct error *err)
{
    const int64_t length = shape_length(&scan->queries->shape, stretch->query);
    const int64_t room = reference_room(&scan->queries->shape, &scan->queries->shape);
    double *work = allocate(room + self->signal->channels * length, sizeof *work, "a window", err);
    if (!work)
        return ERR_RESOURCE;
    const struct series_set window = series_view(scan->queries, length, work + room);
    struct metric metric = self->matching.metric;
    metric.radius = scan->terms[stretch->query].radius;
    for (int64_t at = stretch->from; at < stretch->positions.end; at++, self->measured++) {
        recording_window(self->signal, at, length, metric.znorm, window.values);
        *row++ = (struct hit){
            reference_pair(&metric, scan->queries, stretch->query, &window, 0, work), at};
    }
    free(work);
    return 0;
}

static void report(const struct scan *scan, const struct stretch *stretch, const struct hit *row,
                   struct hit *hits)
{
    const int64_t tile = scan->in_detail ? 1 : stretch->tile;
    for (int64_t i = 0; i < range_size(stretch->positions); i++) {
        struct hit hit = row[stretch->positions.begin + i - stretch->from];
        if (!scan->in_detail)
            hit.position = stretch->positions.begin + i;
        if (hit.cost > scan->terms[stretch->query].threshold)
            hit.cost = INFINITY;
        hits[i / tile] = i % tile ? better(hits[i / tile], hit) : hit;
    }
}

static int plain_scan(struct scanner *scanner, const struct scan *scan, const struct hit **hits,
                      struct error *err)
{
    struct plain_scanner *self = (struct plain_scanner *)scanner;
    free(self->hits);
    *hits = self->hits = allocate(scan_hits(scan), sizeof *self->hits, "matches", err);
    int rc = self->hits ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < scan->count && !rc; i++) {
        const struct stretch *stretch = &scan->stretches[i];
        struct hit *row = allocate(2 * (stretch->positions.end - stretch->from), sizeof *row,
                                   "a row of costs", err);
        if (!row)
            return ERR_RESOURCE;
        if (scanner->matching.windows)
            rc = windows(scanner, scan, stretch, row, err);
        else
            free_ends(scanner, scan->queries, stretch, row);
        report(scan, stretch, row, self->hits + stretch->first_hit);
        free(row);
    }
    return rc;
}

static void plain_close(struct scanner *scanner)
{
    free(((struct plain_scanner *)scanner)->hits);
    free(scanner);
}

int reference_open_scanner(struct engine *engine, const struct recording *signal,
                           const struct matching *matching, struct scanner **scanner,
                           struct error *err)
{
    const int rc = engine_check_matching(engine, matching, err);
    if (rc)
        return rc;
    struct plain_scanner *self = allocate(1, sizeof *self, "the reference back end", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct scanner){plain_scan,
                                  plain_close,
                                  signal,
                                  *matching,
                                  .concurrent_stretches = 1,
                                  .longest_stretch = 1 << 16};
    *scanner = &self->base;
    return 0;
}
