#include "algo/pairs/neighbors_symmetric.h"

#include <math.h>
#include <stdlib.h>

#include "algo/pairs/block_iterator.h"
#include "core/memory.h"
#include "run/checkpoint.h"

static const char PART[] = "lists";

/* The ranks share their limits after 1/32, 1/8 and 1/2 of their blocks, however many those are. */
enum { FIRST_STAGE_DIVISOR = 32, STAGE_GROWTH = 4 };

struct all_lists {
    struct comparison *comparison;
    const struct neighbor_request *request;
    int64_t count, at_a_time; /* lists: in all, and in one merge */
    struct neighbor *lists;   /* this rank's, for every series */
    struct neighbor *merged;  /* room for one merge */
    double *limits;           /* for every series: a cost that k others reach, on any rank */
    struct block_iterator iterator;
    int64_t consumed; /* lists */
};

/* Returns the limits of `ids`, lowered to what their own lists now hold. */
static const double *lower_limits(const struct all_lists *self, struct range ids)
{
    for (int64_t id = ids.begin; id < ids.end; id++)
        self->limits[id] =
            fmin(self->limits[id], self->lists[(id + 1) * self->request->k - 1].cost);
    return self->limits + ids.begin;
}

/* Collective. With `saves`, the merged lists also go into the checkpoint. */
static int share_limits(const struct all_lists *self, bool saves, struct error *err)
{
    struct context *context = self->comparison->context;
    const int64_t k = self->request->k;
    int rc = 0;
    for (int64_t first = 0; first < self->count && !rc; first += self->at_a_time) {
        const int64_t count = min64(self->at_a_time, self->count - first);
        rc = lists_share_limits(context, context->team, self->lists + first * k, count, k,
                                self->merged, self->limits + first, err);
        if (!rc && saves)
            rc = checkpoint_put(context, PART, self->merged,
                                count * k * (int64_t)sizeof *self->merged, err);
    }
    return rc;
}

static int save(void *state, struct error *err)
{
    struct all_lists *self = state;
    self->comparison->cursor.has_areas = true;
    const int rc = share_limits(self, true, err);
    return rc ? rc : block_iterator_save(&self->iterator, err);
}

/* Rank 0 takes over the saved lists, and every rank their limits. */
static int restore(void *state, struct error *err)
{
    struct all_lists *self = state;
    struct context *context = self->comparison->context;
    const int64_t k = self->request->k;
    int rc = 0;
    for (int64_t first = 0; first < self->count && !rc; first += self->at_a_time) {
        const struct range ids = range_from(first, self->at_a_time, self->count);
        int64_t size = range_size(ids) * k * (int64_t)sizeof *self->lists;
        rc = checkpoint_read(context, PART, self->lists + first * k, &size, err);
        (void)lower_limits(self, ids);
    }
    if (!context_is_root(context))
        topk_clear(self->lists, self->count * k);
    return rc ? rc : block_iterator_restore(&self->iterator, err);
}

/* A unit is a whole slice, never one of its pieces: on the diagonal a piece fills only its rows'
 * lists, so its mirror image must be done before a checkpoint counts it. */
struct slice {
    struct unit unit;
    struct series_set rows;
};

static int next_slice(void *state, double work, void *unit, struct error *err)
{
    struct block_iterator *iterator = &((struct all_lists *)state)->iterator;
    struct unit *slice = unit;
    const int rc = block_iterator_next(iterator, work, err);
    slice->exists = iterator->pieces.count > 0;
    slice->size.values = (double)shape_values(iterator->batching.queries, iterator->rows);
    for (int64_t i = 0; i < iterator->pieces.count; i++)
        slice->size.work += block_iterator_work(iterator, iterator->pieces.items[i]);
    return rc;
}

static int read_slice(void *state, void *unit, struct error *err)
{
    const struct all_lists *self = state;
    return shard_read(&self->comparison->shard, self->request->queries, self->iterator.rows,
                      &((struct slice *)unit)->rows, err);
}

/* Adds each pair of `queries` and `columns` to the lists of both its series. */
static int add_piece(struct all_lists *self, const struct series_set *queries, struct range columns,
                     struct error *err)
{
    struct shard *shard = &self->comparison->shard;
    const struct range rows = {queries->first_id, queries->first_id + queries->shape.count};
    const int64_t k = self->request->k;
    struct neighbor *lists = allocate((range_size(rows) + range_size(columns)) * k, sizeof *lists,
                                      "lists of neighbours", err);
    double *column_limits = allocate(range_size(columns), sizeof *column_limits, "limits", err);
    if (!lists || !column_limits) {
        free(lists);
        free(column_limits);
        return ERR_RESOURCE;
    }
    /* The slice's own series meet each other in both orders, so as columns they need no lists.
     * Their limits stay 0, so that no pair is computed for those. */
    const int64_t from =
        max64(columns.begin, self->iterator.block.is_diagonal ? self->iterator.rows.end : 0);
    const double *limits = lower_limits(self, columns);
    for (int64_t i = from - columns.begin; i < range_size(columns); i++)
        column_limits[i] = limits[i];
    struct batch batch = lists_batch(self->comparison, self->request, queries, lists);
    batch.columns =
        (struct range){columns.begin - shard->ids.begin, columns.end - shard->ids.begin};
    batch.reverse_lists = from < columns.end ? lists + range_size(rows) * k : NULL;
    batch.limits = lower_limits(self, rows);
    batch.reverse_limits = column_limits;
    const int rc = shard_compare(shard, &batch, NULL, err);
    for (int64_t id = rows.begin; id < rows.end && !rc; id++)
        topk_merge(self->lists + id * k, k, lists + (id - rows.begin) * k, k);
    for (int64_t id = from; id < columns.end && !rc; id++)
        topk_merge(self->lists + id * k, k, batch.reverse_lists + (id - columns.begin) * k, k);
    free(lists);
    free(column_limits);
    return rc;
}

static int compare_slice(void *state, void *unit, struct error *err)
{
    struct all_lists *self = state;
    const struct series_set *slice = &((struct slice *)unit)->rows;
    int rc = 0;
    for (int64_t i = 0; i < self->iterator.pieces.count && !rc; i++) {
        const struct area piece = self->iterator.pieces.items[i];
        const struct range rows = {piece.rows.begin - slice->first_id,
                                   piece.rows.end - slice->first_id};
        /* Only after a resume does a piece have fewer rows than its slice. */
        struct series_set some = {0};
        if (range_size(rows) < slice->shape.count)
            rc = series_set_copy(&some, slice, rows, err);
        rc = rc ? rc : add_piece(self, some.values ? &some : slice, piece.columns, err);
        rc = rc ? rc : block_iterator_cover(&self->iterator, piece, err);
        series_set_free(&some);
    }
    return rc;
}

static void release_slice(void *unit)
{
    series_set_free(&((struct slice *)unit)->rows);
}

static double share_done(void *state)
{
    return block_iterator_share_done(&((struct all_lists *)state)->iterator);
}

/* Collective. The pass is run in stages, with the limits shared between them. */
static int fill_lists(struct all_lists *self, struct error *err)
{
    struct comparison *comparison = self->comparison;
    struct block_iterator *iterator = &self->iterator;
    int rc = block_iterator_open(iterator, comparison, self->at_a_time, err);
    iterator->batching.k = self->request->k;
    struct pass pass = {.mode = PASS_INDEPENDENT,
                        .unit_size = sizeof(struct slice),
                        .work_per_second = &iterator->batching.work_per_second,
                        .next = next_slice,
                        .read = read_slice,
                        .compute = compare_slice,
                        .release = release_slice,
                        .save = save,
                        .restore = comparison->cursor.has_areas ? restore : NULL,
                        .share_done = share_done,
                        .progress = comparison_progress(comparison),
                        .whole = block_iterator_workload(iterator)};
    const int64_t blocks = iterator->blocks.end;
    int64_t divisor = lists_share_their_limits(comparison, context_ranks(comparison->context))
                          ? FIRST_STAGE_DIVISOR
                          : 1;
    for (int64_t done = 0; done < blocks && !rc; divisor /= STAGE_GROWTH) {
        const int64_t end = ceil_div(blocks, max64(divisor, 1));
        if (end == done)
            continue;
        iterator->blocks = (struct range){done, end};
        rc = done > 0 ? share_limits(self, false, err) : 0;
        rc = rc ? rc : pass_run(comparison->context, &pass, self, err);
        pass.restore = NULL;
        done = end;
    }
    block_iterator_close(iterator);
    return rc;
}

struct final_lists {
    struct unit unit;
    struct found found; /* its lists are borrowed */
};

static int next_lists(void *state, double work, void *unit, struct error *err)
{
    (void)work, (void)err;
    const struct all_lists *self = state;
    const struct range rows = range_from(self->consumed, self->at_a_time, self->count);
    const double size = (double)range_size(rows);
    *(struct final_lists *)unit =
        (struct final_lists){{size > 0, {.work = size, .rows = size}},
                             {rows, .lists = self->lists + rows.begin * self->request->k}};
    return 0;
}

static int merge_lists(void *state, void *unit, struct error *err)
{
    struct all_lists *self = state;
    const struct found *found = &((struct final_lists *)unit)->found;
    self->consumed = found->rows.end;
    return lists_merge(self->comparison, self->comparison->context->team, self->request,
                       found->lists, range_size(found->rows), err);
}

static int write_lists(void *state, void *unit, struct error *err)
{
    const struct neighbor_request *request = ((const struct all_lists *)state)->request;
    return request->consume(request->state, &((struct final_lists *)unit)->found, err);
}

/* Collective. A checkpoint has no place for lists that are partly consumed, so none is taken. */
static int consume_lists(struct all_lists *self, struct error *err)
{
    const struct pass pass = {.mode = PASS_LOCKSTEP,
                              .is_uninterrupted = true,
                              .unit_size = sizeof(struct final_lists),
                              .next = next_lists,
                              .reduce = merge_lists,
                              .write = write_lists,
                              .whole = {.work = (double)self->count, .rows = (double)self->count},
                              .sink = self->comparison->sink};
    return pass_run(self->comparison->context, &pass, self, err);
}

int neighbors_find_symmetric(struct comparison *comparison, const struct neighbor_request *request,
                             struct error *err)
{
    const char *what = "lists of neighbours";
    const int64_t count = source_shape(request->queries)->count;
    const int64_t at_a_time =
        clamp64(context_scaled(comparison->context, BATCH_ENTRIES) / request->k, 1, count);
    struct all_lists self = {comparison,
                             request,
                             count,
                             at_a_time,
                             allocate(count * request->k, sizeof *self.lists, what, err),
                             allocate(at_a_time * request->k, sizeof *self.merged, what, err),
                             .limits = allocate(count, sizeof *self.limits, what, err)};
    int rc = self.lists && self.merged && self.limits ? 0 : ERR_RESOURCE;
    if (!rc) {
        topk_clear(self.lists, count * request->k);
        for (int64_t id = 0; id < count; id++)
            self.limits[id] = INFINITY;
        rc = fill_lists(&self, err);
    }
    rc = rc ? rc : consume_lists(&self, err);
    free(self.lists);
    free(self.merged);
    free(self.limits);
    return rc;
}
