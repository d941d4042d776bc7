#include "algo/cluster/medoid_matrix.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "mpi/variable_size.h"
#include "run/checkpoint.h"

/* The cells that are computed at a time, as doubles; enough for a GPU to overlap its copies. */
enum { BLOCK_CELLS = 1 << 23 };

static const char PART[] = "medoid_matrix";

int64_t stratified_draw(struct random *random, int64_t index, int64_t count, int64_t total)
{
    return random_between(random, fraction_of(total, index, count),
                          fraction_of(total, index + 1, count) - 1);
}

static struct context *context_of(const struct medoid_matrix *self)
{
    return members_context(self->members);
}

static size_t cell_size(const struct medoid_matrix *self)
{
    return precision_size(self->members->comparison.metric.precision);
}

static bool is_sampled(const struct medoid_matrix *self)
{
    return self->cursor.points < members_shape(self->members)->count;
}

/* The points of a rank, if all had equal numbers. */
static int64_t even_width(const struct medoid_matrix *self)
{
    return ceil_div(self->cursor.points, context_of(self)->partition.shards);
}

static void declare_memory(const struct medoid_matrix *self, struct work_size held,
                           int64_t point_bytes)
{
    const struct shape *shape = members_shape(self->members);
    const double points = (double)self->cursor.points, size = (double)cell_size(self);
    const double width =
        (double)(is_sampled(self) ? even_width(self) : members_count(self->members));
    held.fixed += width * (points * size + (double)point_bytes);
    if (is_sampled(self))
        held.fixed +=
            points * (size * (double)(shape->channels * shape->max_length) + 2 * sizeof(int64_t));
    context_declare(context_of(self), WORK_HELD, held);
    context_declare(context_of(self), WORK_RESULTS,
                    (struct work_size){(width + points) * sizeof(double),
                                       width * points * sizeof(double),
                                       BLOCK_CELLS * sizeof(double)});
}

/* Collective. Whether every rank has room for what is declared, beside its shard or a tile. */
static int check_fit(const struct medoid_matrix *self, bool *fits, struct error *err)
{
    const struct comparison *comparison = &self->members->comparison;
    const struct context *context = comparison->context;
    const struct shape *shape = members_shape(self->members);
    const struct demand demand =
        shard_demand(shape, &comparison->metric, members_count(self->members),
                     shape_values(shape, comparison->shard.ids), shape->count);
    struct budget budget = {0};
    struct error ignored;
    double all_fit =
        budget_plan(context, comparison->shard.engine, &demand, &budget, &ignored) == 0 &&
        (context->resources.memory == 0 ||
         floor(budget.host_bytes) <= ceil(context->resources.memory));
    const int rc = team_min(context->team, 0, &all_fit, 1, err);
    *fits = all_fit > 0;
    return rc;
}

int medoid_matrix_plan(struct medoid_matrix *self, struct members *members, int64_t sample,
                       int64_t point_bytes, struct error *err)
{
    enum { USUAL_SAMPLE = 2000, SAMPLED_FOR_A_CLUSTER = 10 };
    const int64_t count = members_shape(members)->count;
    const int64_t fallback = max64(USUAL_SAMPLE, SAMPLED_FOR_A_CLUSTER * members->room.count);
    const struct work_size held = members_context(members)->work_space.buffers[WORK_HELD];
    *self = (struct medoid_matrix){members, .cursor.points = sample ? min64(sample, count) : count};
    bool fits = false;
    int rc = comparison_open_device(&members->comparison, err);
    declare_memory(self, held, point_bytes);
    rc = rc ? rc : check_fit(self, &fits, err);
    if (!rc && !fits && !sample && fallback < count) {
        self->cursor.points = fallback;
        declare_memory(self, held, point_bytes);
    } else if (!rc && !fits && self->cursor.points > fallback) {
        return fail(err, ERR_RESOURCE,
                    "the matrix of %" PRId64 " series does not fit in the ranks' memory; lower "
                    "--sample, or give it more memory or ranks",
                    self->cursor.points);
    }
    return rc;
}

static struct shard *columns_of(struct medoid_matrix *self)
{
    return is_sampled(self) ? &self->sample_shard : &self->members->comparison.shard;
}

/* A dry run reads only as many as it has loaded of the whole set. */
static int read_sample(struct medoid_matrix *self, uint64_t seed, struct error *err)
{
    struct context *context = context_of(self);
    struct shard *whole = &self->members->comparison.shard;
    const struct shape *all = members_shape(self->members);
    const int64_t count = context_is_dry(context)
                              ? min64(self->cursor.points, members_count(self->members))
                              : self->cursor.points;
    struct shape shape = {.channels = all->channels};
    struct random random = random_start(seed, UINT64_MAX);
    int64_t capacity = 0;
    int rc = (self->ids = allocate(count, sizeof *self->ids, "a sample", err)) ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++) {
        self->ids[i] = stratified_draw(&random, i, count, all->count);
        rc = shape_append(&shape, &capacity, shape_length(all, self->ids[i]), err);
    }
    rc = rc ? rc
            : series_set_create(&self->sample, &shape, (struct range){0, count},
                                whole->preparation.metric->precision, err);
    free(shape.starts);
    for (int64_t i = 0; i < count && !rc; i++) {
        struct series_set placed = self->sample; /* so that this series goes to index i */
        placed.first_id = self->ids[i] - i;
        rc =
            source_read_into(context, whole->source, (struct range){self->ids[i], self->ids[i] + 1},
                             &whole->preparation, &placed, err);
    }
    return rc;
}

static int load_sample(struct medoid_matrix *self, struct error *err)
{
    struct context *context = context_of(self);
    const struct shard *whole = &self->members->comparison.shard;
    const int64_t count = self->sample.shape.count;
    const struct partition partition =
        context_is_dry(context) ? partition_of(0, 1) : context->partition;
    struct shard *shard = &self->sample_shard;
    *shard = (struct shard){context, whole->source, whole->preparation, whole->engine,
                            .ids = {fraction_of(count, partition.shard, partition.shards),
                                    fraction_of(count, partition.shard + 1, partition.shards)}};
    const int rc = series_set_view(&shard->loaded, &self->sample, shard->ids, err);
    return rc ? rc : shard_load(shard, &shard->loaded, err);
}

int medoid_matrix_give_back_engine(struct medoid_matrix *self, struct error *err)
{
    struct shard *whole = &self->members->comparison.shard;
    whole->pairs += self->sample_shard.pairs;
    if (is_sampled(self) && whole->tiles)
        series_set_free(&whole->loaded);
    return is_sampled(self) && !whole->tiles ? shard_load(whole, &whole->loaded, err) : 0;
}

struct matrix_rows {
    struct unit base;
    struct range points;
    struct series_set series;
};

/* The own columns that these rows can copy from earlier rows, since the matrix is symmetric. */
static int64_t mirrored_columns(const struct medoid_matrix *self, struct range rows)
{
    const bool are_own = self->own.begin <= rows.begin && rows.end <= self->own.end;
    return are_own && metric_traits(&self->members->comparison.metric)->is_symmetric
               ? rows.begin - self->own.begin
               : 0;
}

static double pair_work(const struct medoid_matrix *self)
{
    const struct shape *shape = members_shape(self->members);
    return metric_pair_work(&self->members->comparison.metric, shape, shape);
}

/* A dry run has a square of the series that it has loaded. */
static int64_t rows_to_compute(const struct medoid_matrix *self)
{
    enum { MOST_IN_A_DRY_RUN = 1 << 12 };
    return context_is_dry(context_of(self)) ? min64(range_size(self->own), MOST_IN_A_DRY_RUN)
                                            : self->cursor.points;
}

static int next_rows(void *state, double work, void *unit, struct error *err)
{
    (void)err;
    const struct medoid_matrix *self = state;
    const int64_t width =
        context_is_dry(context_of(self)) ? range_size(self->own) : even_width(self);
    const double wanted =
        fmin(work / pair_work(self) / (double)width, (double)self->rows_at_a_time);
    const struct range points =
        range_from(self->cursor.rows, max64((int64_t)wanted, 1), rows_to_compute(self));
    const int64_t columns = range_size(self->own) - mirrored_columns(self, points);
    const double work_done = pair_work(self) * (double)(range_size(points) * columns);
    *(struct matrix_rows *)unit =
        (struct matrix_rows){{range_size(points) > 0, {.work = work_done}}, .points = points};
    return 0;
}

static int read_rows(void *state, void *unit, struct error *err)
{
    struct medoid_matrix *self = state;
    struct matrix_rows *rows = unit;
    struct shard *shard = columns_of(self);
    return is_sampled(self) ? series_set_copy(&rows->series, &self->sample, rows->points, err)
                            : shard_read(shard, shard->source, rows->points, &rows->series, err);
}

/* Stores the costs that were computed for the columns from `mirrored` on, and copies the others. */
static void store_rows(struct medoid_matrix *self, struct range rows, int64_t mirrored)
{
    enum { COLUMNS_AT_A_TIME = 256 };
    const enum precision precision = self->members->comparison.metric.precision;
    const int64_t width = range_size(self->own), first = self->own.begin;
    void *cells = self->cells;
    double highest = self->cursor.highest_cost;
#pragma omp parallel num_threads(context_of(self)->resources.threads)
    {
#pragma omp for reduction(max : highest) nowait
        for (int64_t row = rows.begin; row < rows.end; row++) {
            const double *costs = self->costs + (row - rows.begin) * (width - mirrored);
            for (int64_t column = mirrored; column < width; column++, costs++) {
                sample_store(precision, cells, row * width + column, *costs);
                highest = *costs > highest ? *costs : highest;
            }
        }
#pragma omp for schedule(dynamic)
        for (int64_t begin = 0; begin < mirrored; begin += COLUMNS_AT_A_TIME) {
            const int64_t end = min64(begin + COLUMNS_AT_A_TIME, mirrored);
            for (int64_t row = rows.begin; row < rows.end; row++)
                for (int64_t column = begin; column < end; column++)
                    sample_store(
                        precision, cells, row * width + column,
                        sample_at(precision, cells, (first + column) * width + row - first));
        }
    }
    self->cursor.highest_cost = highest;
}

static int compute_rows(void *state, void *unit, struct error *err)
{
    struct medoid_matrix *self = state;
    const struct matrix_rows *rows = unit;
    const int64_t mirrored = mirrored_columns(self, rows->points);
    const struct batch batch = {
        &rows->series, {mirrored, range_size(self->own)}, .costs = self->costs};
    const int rc = shard_compare(columns_of(self), &batch, 0, err);
    if (!rc)
        store_rows(self, rows->points, mirrored);
    return rc;
}

static int finish_rows(void *state, void *unit, struct error *err)
{
    struct medoid_matrix *self = state;
    self->cursor.rows = ((const struct matrix_rows *)unit)->points.end;
    return team_max(context_of(self)->team, 0, &self->cursor.highest_cost, 1, err);
}

static void release_rows(void *unit)
{
    series_set_free(&((struct matrix_rows *)unit)->series);
}

/* Whole rows are saved, so that any ranks can resume. */
int medoid_matrix_save(struct medoid_matrix *self, struct error *err)
{
    struct context *context = context_of(self);
    const int size = (int)cell_size(self);
    int rc = 0;
    for (int64_t row = 0; row < self->cursor.rows && self->saved_rows < self->cursor.rows && !rc;
         row++) {
        void *whole = NULL;
        int64_t cells = 0;
        rc = team_gatherv(context->team, 0, medoid_matrix_row(self, row), range_size(self->own),
                          size, &whole, &cells, err);
        rc = rc ? rc : checkpoint_put(context, PART, whole, cells * size, err);
        free(whole);
    }
    self->saved_rows = self->cursor.rows;
    return rc;
}

static int save(void *state, struct error *err)
{
    return medoid_matrix_save(state, err);
}

static int restore(void *state, struct error *err)
{
    struct medoid_matrix *self = state;
    const int64_t size = (int64_t)cell_size(self), own_bytes = range_size(self->own) * size;
    char *whole = allocate(self->cursor.points, (size_t)size, "a row of the matrix", err);
    int rc = whole ? 0 : ERR_RESOURCE;
    for (int64_t row = 0; row < self->cursor.rows && !rc; row++) {
        rc =
            checkpoint_read_on_root(context_of(self), PART, whole, self->cursor.points * size, err);
        rc = team_broadcast(context_of(self)->team, rc, whole, self->cursor.points * size, err);
        memcpy((char *)self->cells + row * own_bytes, whole + self->own.begin * size,
               (size_t)own_bytes);
    }
    self->saved_rows = self->cursor.rows;
    free(whole);
    return rc;
}

static double share_done(void *state)
{
    const struct medoid_matrix *self = state;
    return (double)self->cursor.rows / (double)self->cursor.points;
}

/* Collective. A resumed run goes on with the points that it began with. */
static int track_cursor(struct medoid_matrix *self, struct error *err)
{
    const int64_t planned = self->cursor.points;
    const int rc =
        checkpoint_track_shared(context_of(self), &self->cursor, sizeof self->cursor, err);
    return rc || self->cursor.points <= planned
               ? rc
               : fail(err, ERR_RESOURCE,
                      "the checkpoint has the matrix of all series, which does not fit in these "
                      "ranks' memory; resume with more memory or ranks");
}

static int make_room(struct medoid_matrix *self, struct error *err)
{
    const char *what = "the matrix of k-medoids";
    self->own = columns_of(self)->ids;
    const int64_t width = range_size(self->own), height = rows_to_compute(self);
    const int64_t nominal = context_is_dry(context_of(self)) ? width : even_width(self);
    self->rows_at_a_time =
        clamp64(context_scaled(context_of(self), BLOCK_CELLS) / nominal, 1, height);
    self->cells = allocate(height, (size_t)max64(width, 1) * cell_size(self), what, err);
    self->costs = allocate(self->rows_at_a_time * width, sizeof *self->costs, what, err);
    return self->cells && self->costs ? 0 : ERR_RESOURCE;
}

int medoid_matrix_open(struct medoid_matrix *self, uint64_t seed, struct error *err)
{
    int rc = track_cursor(self, err);
    rc = rc || !is_sampled(self) ? rc : read_sample(self, seed, err);
    rc = rc || !is_sampled(self) ? rc : load_sample(self, err);
    return rc ? rc : make_room(self, err);
}

int medoid_matrix_compute(struct medoid_matrix *self, struct progress_span progress,
                          struct error *err)
{
    struct context *context = context_of(self);
    const double width = (double)even_width(self);
    self->work_per_second = pass_first_speed(context, columns_of(self)->engine->work_per_second);
    const struct pass pass = {
        .unit_size = sizeof(struct matrix_rows),
        .work_per_second = &self->work_per_second,
        .next = next_rows,
        .read = read_rows,
        .compute = compute_rows,
        .reduce = finish_rows,
        .release = release_rows,
        .save = save,
        .restore = restore,
        .share_done = share_done,
        .progress = progress,
        /* In lockstep, what one of several ranks spares by symmetry it spends waiting. */
        .whole.work = pair_work(self) * width * (double)self->cursor.points /
                      (context->partition.shards > 1 ? 1 : 2)};
    return pass_run(context, &pass, self, err);
}

int medoid_matrix_find_nearest(struct medoid_matrix *self, const struct series_set *queries,
                               struct neighbor *lists, struct error *err)
{
    const int64_t k = queries->shape.count;
    const struct batch batch = {queries, {0, range_size(self->own)}, .k = k, .lists = lists};
    const int rc = shard_compare(columns_of(self), &batch, 0, err);
    return team_merge_topk(context_of(self)->team, rc, lists, k, k, err);
}

void medoid_matrix_close(struct medoid_matrix *self)
{
    free(self->cells);
    free(self->costs);
    free(self->ids);
    series_set_free(&self->sample_shard.loaded);
    series_set_free(&self->sample);
}
