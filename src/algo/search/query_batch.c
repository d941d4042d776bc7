#include "algo/search/query_batch.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"

void *buffer_reserve(struct buffer *buffer, int64_t count, size_t size, struct error *err)
{
    void *items = grow(buffer->items, &buffer->capacity, count, size, "a batch of queries", err);
    buffer->items = items ? items : buffer->items;
    return items;
}

static int64_t length_of(const struct query_batch *self, int64_t id)
{
    return shape_length(&self->search->queries.shape, id / self->copies);
}

/* Each batch ends in several collectives, which take milliseconds on many ranks. So a search by
 * distance gets larger ones, if it is so long that pinning their buffers counts for little. */
int64_t query_batch_hits(const struct search *search)
{
    enum { FEWEST_BATCHES = 8, LARGE_HITS = 4 * BATCH_HITS };
    const struct shape *queries = &search->queries.shape;
    const double tiles = search_mean_share(search) / (TILE_LENGTHS * shape_mean_length(queries)) *
                         (double)queries->count / search->context->partition.groups;
    const bool is_long = tiles >= (double)FEWEST_BATCHES * LARGE_HITS;
    return is_long && !search_tests_significance(search->parameters) ? LARGE_HITS : BATCH_HITS;
}

/* The first of the queries `left` that make one group's batch. */
static struct range take_batch(const struct query_batch *self, struct range left, int64_t extra,
                               double *position_work)
{
    const struct search *search = self->search;
    const struct shape *records = search->allotment.records;
    const int64_t shards = search->context->partition.shards,
                  total = shape_start(records, records->count);
    struct range ids = {left.begin, left.begin};
    const bool samples_tiles = search_tests_significance(search->parameters) ||
                               search->parameters->method == METHOD_SEEDED;
    const int64_t most_hits = context_scaled(search->context, query_batch_hits(search));
    int64_t hits = 0;
    for (double work = 0; ids.end < left.end && work <= search->batch_work; ids.end++) {
        const int64_t length = length_of(self, ids.end);
        const int64_t tiles = total / (TILE_LENGTHS * length) + records->count;
        hits += tiles / shards + (samples_tiles ? min64(tiles, FULL_SAMPLE) / 2 : 0) +
                length * records->channels + extra;
        work += search_query_work(search, length);
        if (hits > most_hits && ids.end > ids.begin)
            break;
        *position_work += search_position_work(search, length);
    }
    return ids;
}

void query_batch_choose(struct query_batch *self, int64_t extra)
{
    const struct search *search = self->search;
    const int groups = rank_grid_running_groups(search->context);
    /* A resumed round may not grow, since later queries have not been through its earlier
     * stages. */
    const int64_t end = search_saved_stage(search) == STAGE_NONE
                            ? search->queries.shape.count * self->copies
                            : search->partial_batch.queries.end;
    self->round = (struct range){search->cursor.queries, search->cursor.queries};
    self->position_work = 0;
    for (int group = 0; group < groups; group++) {
        /* The last round of a pass is spread over all groups. */
        const int64_t first = self->round.end, most = ceil_div(end - first, groups - group);
        double position_work = 0;
        const struct range ids =
            take_batch(self, range_from(first, most, end), extra, &position_work);
        self->position_work = fmax(self->position_work, position_work);
        self->round.end = ids.end;
        if (group == search->context->partition.group)
            self->ids = ids;
    }
}

struct unit query_batch_next(struct query_batch *self, double work, int64_t extra)
{
    struct search *search = self->search;
    search->batch_work = fmin(work, search->guessed_speed * search->context->unit_seconds);
    query_batch_choose(self, extra);
    struct unit unit = {.exists = range_size(self->round) > 0};
    for (int64_t id = self->ids.begin; id < self->ids.end; id++)
        unit.size.work += search_query_work(search, length_of(self, id));
    return unit;
}

static void end_batch(struct query_batch *self)
{
    for (int64_t i = 0; i < self->tiling_count; i++)
        free(self->tilings[i].runs);
    self->tiling_count = 0;
    free(self->tilings);
    free(self->tables);
    free(self->terms);
    free(self->limits);
    free(self->envelope);
    self->envelope = NULL;
    series_set_free(&self->queries);
}

static int start_table(void *state, int64_t query, struct error *err)
{
    const struct query_batch *self = state;
    struct tile_table *table = &self->tables[query];
    const int64_t count = table->tiling->count;
    table->states = (unsigned char *)self->states.items + table->first_tile;
    table->chosen = table->taken = (struct range){0, count};
    self->limits[query] = (struct hit){search_threshold(self->search), INT64_MAX};
    memset(table->states, TILE_WANTED, (size_t)count);
    self->terms[query] =
        (struct terms){INFINITY, search_metric(self->search, table->tiling->length).radius};
    if (!self->envelope)
        return 0;
    return envelope_build(
        &self->queries, query, self->terms[query].radius,
        self->envelope + shape_values(&self->queries.shape, (struct range){0, query}), err);
}

int query_batch_start(struct query_batch *self, struct series_set *queries, struct error *err)
{
    end_batch(self);
    self->queries = *queries;
    *queries = (struct series_set){0};
    const struct shape *shape = &self->queries.shape;
    self->tilings = allocate(shape->count, sizeof *self->tilings, "a batch of queries", err);
    self->tables = allocate(shape->count + 1, sizeof *self->tables, "a batch of queries", err);
    self->terms = allocate(shape->count, sizeof *self->terms, "a batch of queries", err);
    self->limits = allocate(shape->count, sizeof *self->limits, "a batch of queries", err);
    int rc = self->tilings && self->tables && self->terms && self->limits ? 0 : ERR_RESOURCE;
    if (!rc && self->search->matching.windows &&
        !(self->envelope =
              allocate(shape_all_values(shape), sizeof *self->envelope, "a batch of queries", err)))
        rc = ERR_RESOURCE;
    self->tile_count = 0;
    for (int64_t q = 0; q < shape->count && !rc; q++) {
        if (q == 0 || shape_length(shape, q) != shape_length(shape, q - 1))
            rc = tiling_create(&self->tilings[self->tiling_count++], &self->search->allotment,
                               shape_length(shape, q), err);
        self->tables[q] = (struct tile_table){&self->tilings[self->tiling_count - 1],
                                              .first_tile = self->tile_count};
        self->tile_count += self->tables[q].tiling->count;
    }
    if (!rc && !buffer_reserve(&self->states, self->tile_count, 1, err))
        rc = ERR_RESOURCE;
    return rc ? rc
              : in_parallel(search_threads(self->search), shape->count, start_table, self, err);
}

int query_batch_hold_hits(struct query_batch *self, struct error *err)
{
    const struct hit *hits = buffer_reserve(&self->hits, self->tile_count, sizeof *hits, err);
    for (int64_t q = 0; q < self->queries.shape.count && hits; q++)
        self->tables[q].hits = hits + self->tables[q].first_tile;
    return hits ? 0 : ERR_RESOURCE;
}

static int take_sample(void *state, int64_t query, struct error *err)
{
    (void)err;
    const struct tile_table *table = &((const struct query_batch *)state)->tables[query];
    const struct range own = table->tiling->own;
    for (int64_t i = 0; i < table->sample_size; i++) {
        const int64_t tile = tiling_sampled(table->tiling, i, table->sample_size);
        table->sample[i] = tile >= own.begin && tile < own.end ? table->hits[tile].cost : 0;
    }
    return 0;
}

int query_batch_sample(struct query_batch *self, int64_t most, struct error *err)
{
    struct context *context = self->search->context;
    const int64_t count = self->queries.shape.count;
    int64_t size = 0;
    for (int64_t q = 0; q < count; q++)
        size += self->tables[q].sample_size = min64(most, self->tables[q].tiling->total);
    double *samples = buffer_reserve(&self->samples, size, sizeof *samples, err);
    if (!samples)
        return ERR_RESOURCE;
    for (int64_t q = 0; q < count; q++)
        self->tables[q].sample =
            q ? self->tables[q - 1].sample + self->tables[q - 1].sample_size : samples;
    int rc = in_parallel(search_threads(self->search), count, take_sample, self, err);
    context_enter(context, PHASE_REDUCE);
    rc = team_sum_disjoint(context_group(context), rc, samples, (int)size, err);
    context_enter(context, PHASE_COMPUTE);
    return rc;
}

void query_batch_cut(struct query_batch *self, int64_t count)
{
    self->round.end = self->round.begin + count;
    self->ids = range_overlap(self->ids, self->round);
    self->queries.shape.count = range_size(self->ids);
}

void query_batch_finish(struct query_batch *self)
{
    struct search *search = self->search;
    const enum batch_stage stage = search_saved_stage(search);
    for (int64_t q = 0; q < self->queries.shape.count; q++) {
        const struct tiling *tiling = self->tables[q].tiling;
        const int64_t before = stage > STAGE_TILES    ? tiling->positions
                               : stage == STAGE_TILES ? self->tables[q].restored * tiling->size
                                                      : 0;
        const uint64_t positions = (uint64_t)max64(tiling->positions - before, 0);
        search->figures->windows += positions;
        search->figures->cells += positions * (uint64_t)tiling->length;
    }
    for (int64_t id = self->round.begin; id < self->round.end; id++)
        search->samples_done += (double)length_of(self, id);
    search->cursor.queries = self->round.end;
}

void query_batch_close(struct query_batch *self)
{
    end_batch(self);
    free(self->hits.items);
    free(self->found.items);
    free(self->states.items);
    free(self->samples.items);
    free(self->stretches.items);
    free(self->tiles.items);
}
