/* A rank cuts its blocks into rectangles, and hands each to the sink once it is complete. A unit of
 * the pass is some rows of a rectangle, or all of them if its pairs are quick. So a unit's time
 * does not limit the size of the writes. */
#include "algo/pairs/matrix.h"

#include <stdlib.h>

#include "algo/pairs/block_iterator.h"
#include "algo/pairs/matrix_plan.h"
#include "core/memory.h"
#include "mpi/stream.h"

/* As it travels to rank 0. Its area may be empty. */
struct rectangle {
    struct area area;
    double distances[];
};

struct matrix {
    struct comparison comparison;
    const struct matrix_sink *sink;
    struct matrix_plan plan;
    struct block_iterator iterator;
    struct area piece;          /* of the iterator, less the columns that rectangles have taken */
    struct series_set series;   /* of that piece's rows, once they are read */
    struct range rows_left;     /* that the current rectangle still needs */
    struct rectangle *done;     /* its rows that are computed, and that the sink has not got */
    struct rectangle *received; /* on rank 0, if it adds the other ranks' rectangles */
};

struct rectangle_rows {
    struct unit base;
    struct area area;
};

static size_t rectangle_bytes(int64_t cells)
{
    return sizeof(struct rectangle) + (size_t)cells * sizeof(double);
}

/* Of a buffer for any rectangle. A plan may allow more cells than a small matrix has. */
static size_t largest_rectangle_bytes(const struct matrix *self)
{
    const double cells = (double)source_shape(self->comparison.queries)->count *
                         (double)source_shape(self->comparison.train)->count;
    return rectangle_bytes((int64_t)fmin((double)self->plan.most_cells, cells));
}

/* The first `size` of `left`, or fewer so as to end at a multiple. */
static struct range take_aligned(struct range left, int64_t size, int64_t multiple)
{
    const struct range taken = range_from(left.begin, size, left.end);
    const int64_t end = taken.end - taken.end % multiple;
    return taken.end == left.end || end <= left.begin ? taken : (struct range){left.begin, end};
}

/* Leaves no rows to compute if the rank has finished. */
static int next_rectangle(struct matrix *self, double work, struct error *err)
{
    struct block_iterator *iterator = &self->iterator;
    struct area *piece = &self->piece;
    if (area_size(*piece) == 0) {
        const int rc = iterator->pieces.count > 0 ? 0 : block_iterator_next(iterator, work, err);
        if (rc || iterator->pieces.count == 0)
            return rc;
        *piece = iterator->pieces.items[--iterator->pieces.count];
        series_set_free(&self->series);
    }
    const struct range columns =
        take_aligned(piece->columns, self->plan.most_cells / range_size(piece->rows),
                     self->plan.alignment.columns);
    piece->columns.begin = columns.end;
    self->rows_left = piece->rows;
    self->done->area = (struct area){{piece->rows.begin, piece->rows.begin}, columns};
    return 0;
}

static int next_rows(void *state, double work, void *unit, struct error *err)
{
    struct matrix *self = state;
    const struct batching *batching = &self->iterator.batching;
    const int rc = range_size(self->rows_left) > 0 ? 0 : next_rectangle(self, work, err);
    if (rc || range_size(self->rows_left) == 0)
        return rc;
    const struct range columns = self->done->area.columns;
    /* A batch's size is for the whole shard, and a rectangle may be narrower. */
    const int64_t height = batching_size(batching, work) * range_size(self->comparison.shard.ids) /
                           range_size(columns);
    const struct area area = {take_aligned(self->rows_left, height, self->plan.alignment.rows),
                              columns};
    const struct workload size = {
        self->series.values ? 0 : (double)shape_values(batching->queries, self->piece.rows),
        block_iterator_work(&self->iterator, area),
        .rows = (comparison_is_symmetric(&self->comparison) ? 2 : 1) * area_size(area)};
    *(struct rectangle_rows *)unit = (struct rectangle_rows){{true, size}, area};
    return 0;
}

static int read_rows(void *state, void *unit, struct error *err)
{
    (void)unit;
    struct matrix *self = state;
    return self->series.values ? 0
                               : shard_read(&self->comparison.shard, self->comparison.queries,
                                            self->piece.rows, &self->series, err);
}

static int compute_distances(struct matrix *self, struct area area, double *distances,
                             struct error *err)
{
    struct shard *shard = &self->comparison.shard;
    const int64_t first_row = self->piece.rows.begin, cells = (int64_t)area_size(area);
    const struct range rows = {area.rows.begin - first_row, area.rows.end - first_row};
    const bool has_all_rows = range_size(rows) == self->series.shape.count;
    struct series_set some = {0};
    const struct batch batch = {
        .queries = has_all_rows ? &self->series : &some,
        .columns = {area.columns.begin - shard->ids.begin, area.columns.end - shard->ids.begin},
        .costs = distances};
    int rc = has_all_rows ? 0 : series_set_copy(&some, &self->series, rows, err);
    rc = rc ? rc : shard_compare(shard, &batch, NULL, err);
    series_set_free(&some);
    if (rc)
        return rc;
    enum { CELLS_IN_A_TURN = 1 << 14 };
#pragma omp parallel for num_threads(                                                              \
    self->comparison.context->resources.threads) if (cells > CELLS_IN_A_TURN)
    for (int64_t i = 0; i < cells; i += CELLS_IN_A_TURN)
        metric_distances(&self->comparison.metric, distances + i,
                         min64(CELLS_IN_A_TURN, cells - i));
    return 0;
}

static int add_to_sink(const struct matrix *self, const struct rectangle *rectangle,
                       struct error *err)
{
    const struct matrix_sink *sink = self->sink;
    return area_size(rectangle->area) == 0
               ? 0
               : sink->add(sink->base.state, rectangle->area, rectangle->distances,
                           comparison_is_symmetric(&self->comparison), err);
}

static int add_received(void *state, struct error *err)
{
    const struct matrix *self = state;
    return add_to_sink(self, self->received, err);
}

/* Collective. `own` is what this rank has for the sink. */
static int gather_rectangles(struct matrix *self, struct rectangle *own, struct error *err)
{
    struct context *context = self->comparison.context;
    const int most_bytes = (int)largest_rectangle_bytes(self);
    if (!context_is_root(context))
        return team_gather_in_turn(context->team, own,
                                   (int)rectangle_bytes((int64_t)area_size(own->area)), most_bytes,
                                   NULL, NULL, err);
    /* Rank 0's own buffer may hold an unfinished rectangle, so it receives into another. */
    self->received->area = (struct area){0};
    const int rc =
        team_gather_in_turn(context->team, self->received, 0, most_bytes, add_received, self, err);
    return rc ? rc : add_to_sink(self, own, err);
}

/* Hands the sink the current rectangle if it is complete, or with `is_forced` its rows so far.
 * Collective, unless the sink takes rectangles on every rank. */
static int deliver(struct matrix *self, bool is_forced, struct error *err)
{
    struct rectangle none = {0};
    struct rectangle *own = is_forced || range_size(self->rows_left) == 0 ? self->done : &none;
    context_enter(self->comparison.context, PHASE_WRITE);
    const int rc = self->plan.adds_on_every_rank ? add_to_sink(self, own, err)
                                                 : gather_rectangles(self, own, err);
    own->area.rows.begin = own->area.rows.end;
    return rc;
}

static int deliver_unit(void *state, void *unit, struct error *err)
{
    (void)unit;
    struct matrix *self = state;
    /* A dry run's sample may end before any rectangle is complete. */
    return deliver(self, context_is_dry(self->comparison.context), err);
}

static int compute_rows(void *state, void *unit, struct error *err)
{
    struct matrix *self = state;
    const struct area area = ((const struct rectangle_rows *)unit)->area;
    struct rectangle *done = self->done;
    int rc = compute_distances(self, area, done->distances + (int64_t)area_size(done->area), err);
    rc = rc ? rc : block_iterator_cover(&self->iterator, area, err);
    if (rc)
        return rc;
    self->rows_left.begin = done->area.rows.end = area.rows.end;
    return self->plan.adds_on_every_rank ? deliver_unit(self, unit, err) : 0;
}

static int flush_sink(const struct matrix *self, struct error *err)
{
    context_enter(self->comparison.context, PHASE_WRITE);
    return self->sink->flush ? self->sink->flush(self->sink->base.state, err) : 0;
}

static int save(void *state, struct error *err)
{
    struct matrix *self = state;
    int rc = deliver(self, true, err);
    rc = rc ? rc : flush_sink(self, err);
    return rc ? rc : block_iterator_save(&self->iterator, err);
}

static int restore(void *state, struct error *err)
{
    return block_iterator_restore(&((struct matrix *)state)->iterator, err);
}

static double share_done(void *state)
{
    return block_iterator_share_done(&((struct matrix *)state)->iterator);
}

static int compute_matrix(struct matrix *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    const bool is_independent = self->plan.adds_on_every_rank;
    struct pass pass = {.mode = is_independent ? PASS_INDEPENDENT : PASS_LOCKSTEP,
                        .unit_size = sizeof(struct rectangle_rows),
                        .work_per_second = &self->iterator.batching.work_per_second,
                        .next = next_rows,
                        .read = read_rows,
                        .compute = compute_rows,
                        .reduce = is_independent ? NULL : deliver_unit,
                        .save = save,
                        .restore = restore,
                        .share_done = share_done,
                        .progress = comparison_progress(comparison),
                        .whole = block_iterator_workload(&self->iterator),
                        .sink = comparison->sink};
    pass.whole.rows = (double)source_shape(comparison->queries)->count *
                      (double)source_shape(comparison->train)->count;
    if (context_is_dry(comparison->context)) /* every distance is wanted, so nothing is pruned */
        comparison->context->forecast->is_upper_bound = false;
    const int rc = pass_run(comparison->context, &pass, self, err);
    return rc ? rc : flush_sink(self, err);
}

/* Collective. Plans the rectangles, and loads the shard. */
static int start_comparison(struct matrix *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    struct matrix_plan *plan = &self->plan;
    /* With several ranks, rank 0 may need a second rectangle to receive into. */
    const size_t bytes_per_cell = self->sink->bytes_per_cell +
                                  (context_ranks(comparison->context) > 1 ? 2 : 1) * sizeof(double);
    matrix_plan_declare(comparison, bytes_per_cell);
    int rc = comparison_arrange(comparison, err);
    rc = rc || self->sink->takes_no_chunks ? rc : matrix_plan_alignment(comparison, err);
    rc = rc ? rc : comparison_load(comparison, 1, 0, err);
    plan->alignment = comparison->alignment;
    plan->most_cells = matrix_plan_cells(comparison);
    return rc;
}

/* Collective. Starts the sink, and cuts rectangles as it wishes. */
static int start_rectangles(struct matrix *self, struct error *err)
{
    const char *what = "a part of the matrix";
    struct context *context = self->comparison.context;
    struct matrix_plan *plan = &self->plan;
    context_enter(context, PHASE_WRITE);
    int rc = self->sink->start ? self->sink->start(self->sink->base.state, plan, err) : 0;
    rc = rc ? rc
            : block_iterator_open(&self->iterator, &self->comparison,
                                  matrix_plan_rows(&self->comparison), err);
    if (rc)
        return rc;
    self->iterator.row_multiple = plan->alignment.rows;
    const size_t bytes = largest_rectangle_bytes(self);
    const bool receives = context_is_root(context) && !plan->adds_on_every_rank;
    return (self->done = allocate(1, bytes, what, err)) &&
                   (!receives || (self->received = allocate(1, bytes, what, err)))
               ? 0
               : ERR_RESOURCE;
}

int matrix_run(struct context *context, const struct metric *metric, struct source *columns,
               struct source *rows, const struct matrix_sink *sink, struct pair_figures *figures,
               struct error *err)
{
    struct matrix self = {.sink = sink};
    int rc = comparison_open(&self.comparison, context, metric, columns, rows, &sink->base, err);
    rc = rc ? rc : start_comparison(&self, err);
    rc = rc ? rc : start_rectangles(&self, err);
    rc = rc ? rc : compute_matrix(&self, err);
    rc = comparison_finish(&self.comparison, rc, figures, err);
    block_iterator_close(&self.iterator);
    series_set_free(&self.series);
    comparison_close(&self.comparison);
    free(self.done);
    free(self.received);
    return rc;
}
