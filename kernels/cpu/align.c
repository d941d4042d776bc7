/* The sweep goes column by column, and keeps two bits for each lane of each cell. The paths are
 * then followed back together, as a set of lanes in each cell, so that no lane needs a gather and a
 * column's runs are added up in vectors. */
#include "kernels/cpu/align.h"

#include "kernels/metrics/traced.h"

/* Columns that are computed together, so that their chains of dependent instructions overlap. */
enum { BLOCK_COLUMNS = 4 };

/* A bit for each lane. */
typedef uint16_t lane_set;

struct steps {
    lane_set not_diagonal, not_up;
};

static inline lane_set lanes_below(vector a, vector b)
{
#if VECTOR_BYTES == 64 && LANES_BITS == 32
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif VECTOR_BYTES == 64
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif VECTOR_BYTES == 32
    return (lane_set)INTRINSIC(movemask)((vector)(a < b));
#else
    return (lane_set)lanes_set(a < b);
#endif
}

/* A task's work on one path. Each array of rows also has a row -1. */
struct sweep {
    struct cell_constants with;
    integers lengths; /* of the members; the spare lanes repeat the last */
    struct constraint transposed[LANES];
    const struct align_task *task;
    int rows, columns, channels; /* the most rows of any lane */
    bool is_ragged;              /* the members differ in length */
    const real *center;
    vector *samples;     /* [row][channel]; 0 outside a member */
    vector *costs;       /* of the latest column */
    struct span *spans;  /* for each column, the rows that any lane allows */
    struct steps *steps; /* [column][row in its span] */
    int64_t height;      /* of a column of `steps` */
    lane_set *entering;  /* for each row: the lanes whose path enters the current column there */
    lane_set *visiting;  /* and those whose path has the cell */
    struct stop_poll *poll;
};

/* The bytes before each array of the scratch, and in all. */
struct layout {
    size_t samples, costs, spans, steps, entering, visiting, end;
    int64_t height;
};

static struct layout layout_for(const struct metric *metric, const struct shape *shard,
                                const struct shape *centers)
{
    const size_t rows = (size_t)shard->max_length + 1, columns = (size_t)centers->max_length;
    const size_t channels = (size_t)(shard->channels / metric_paths(metric, shard->channels));
    struct layout at = {.height =
                            min64(shard->max_length, align_band_width(metric, shard, centers))};
    at.costs = at.samples + rows * channels * sizeof(vector);
    at.spans = at.costs + rows * sizeof(vector);
    at.steps = at.spans + columns * sizeof(struct span);
    at.entering = at.steps + columns * (size_t)at.height * sizeof(struct steps);
    at.visiting = at.entering + rows * sizeof(lane_set);
    at.end = at.visiting + rows * sizeof(lane_set);
    return at;
}

static size_t scratch_bytes(const struct metric *metric, const struct shape *shard,
                            const struct shape *centers)
{
    return layout_for(metric, shard, centers).end;
}

static int64_t member_in(const struct align_task *task, int lane)
{
    return task->batch->members[min64(task->members.begin + lane, task->members.end - 1)];
}

static void gather(const struct sweep *self, const struct series_set *set, int64_t path)
{
    const int64_t channels = self->channels;
    const int64_t longest = shape_length(&set->shape, member_in(self->task, LANES - 1));
    memset(self->samples - channels, 0,
           (size_t)((self->is_ragged ? longest + 1 : 1) * channels) * sizeof(vector));
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t member = member_in(self->task, lane),
                      length = shape_length(&set->shape, member);
        const real *values = (const real *)series_values(set, member) + path * length;
        for (int64_t c = 0; c < channels; c++)
            for (int64_t i = 0; i < length; i++)
                self->samples[i * channels + c][lane] = values[c * length + i];
    }
}

SPECIALISED vector center_at(const struct sweep *self, int64_t channel, int column)
{
    return broadcast(column < 0 ? 0 : self->center[channel * self->columns + column]);
}

/* RECURRENCE_NONE stands for DTW's own cell. */
SPECIALISED struct traced_cell cell_at(const struct sweep *self, enum recurrence id,
                                       int64_t channels, int row, int column, struct cell_inputs at)
{
    const vector *x = self->samples + row * channels;
    if (id == RECURRENCE_NONE) {
        const vector best = dtw_best(at.left, at.up, at.diagonal);
        const bool is_fused = channels <= FUSED_CHANNELS;
        vector sum = is_fused ? best : broadcast(0);
        for (int64_t c = 0; c < channels; c++)
            sum = dtw_add_channel(x[c], center_at(self, c, column), sum);
        return (struct traced_cell){is_fused ? sum : dtw_add_sum(best, sum), best, at.diagonal,
                                    at.up};
    }
    for (int64_t c = 0; c < channels; c++)
        traced_add_channel(id, channels > 1,
                           (struct cell_samples){x[c], x[c - channels], center_at(self, c, column),
                                                 center_at(self, c, column - 1)},
                           &self->with, &at);
    const vector longer =
        greater(__builtin_convertvector(self->lengths, vector), CONSTANT(self->columns));
    at.weight = elastic_weight(id, CONSTANT(column - row), longer, &self->with);
    return traced_elastic_cell(id, channels > 1, at, &self->with);
}

/* Returns the rows that any lane allows in a column. A ragged sweep also gets each lane's own. */
static inline struct span rows_in(const struct sweep *self, int column, integers *begins,
                                  integers *ends)
{
    struct span all = constraint_columns(self->transposed, column);
    for (int lane = 0; self->is_ragged && lane < LANES; lane++) {
        const struct span own = constraint_columns(&self->transposed[lane], column);
        (*begins)[lane] = own.begin;
        (*ends)[lane] = own.end;
        all = (struct span){(int)min64(all.begin, own.begin), (int)max64(all.end, own.end)};
    }
    return all;
}

/* Computes `width` columns from `first`, which allow the same rows. */
SPECIALISED void sweep_block(const struct sweep *self, enum recurrence id, int64_t channels,
                             int first, int width)
{
    const vector infinite = CONSTANT(INFINITY);
    integers begins = {0}, ends = {0};
    const struct span rows = rows_in(self, first, &begins, &ends);
    struct cell_inputs at[BLOCK_COLUMNS];
    for (int i = 0; i < width; i++) {
        self->spans[first + i] = rows;
        at[i] = (struct cell_inputs){.up = infinite, .diagonal = infinite};
    }
    at->diagonal = self->costs[rows.begin - 1];
    self->costs[rows.begin - 1] = infinite;
    struct steps *steps = self->steps + first * self->height;
    for (int row = rows.begin; row < rows.end; row++, steps++) {
        vector cost = self->costs[row];
        UNROLLED
        for (int i = 0; i < width; i++) {
            at[i].left = cost;
            const struct traced_cell cell = cell_at(self, id, channels, row, first + i, at[i]);
            steps[i * self->height] = (struct steps){lanes_below(cell.best, cell.diagonal),
                                                     lanes_below(cell.best, cell.up)};
            at[i].diagonal = cost;
            at[i].up = cost = width == 1 && self->is_ragged
                                  ? choose((begins <= row) & (ends > row), cell.cost, infinite)
                                  : cell.cost;
        }
        self->costs[row] = cost;
    }
}

/* It takes a copy of the sweep, so that the compiler sees that its stores leave that unchanged. */
SPECIALISED void sweep_columns(const struct sweep self, enum recurrence id, int64_t channels)
{
    const struct metric *metric = self.task->metric;
    const bool takes_blocks = id == RECURRENCE_NONE && !self.is_ragged && metric->radius == NO_BAND;
    for (int row = -1; row < self.rows; row++)
        self.costs[row] = CONSTANT(row < 0 ? 0 : INFINITY);
    for (int column = 0; column < self.columns;) {
        const int width =
            takes_blocks && column + BLOCK_COLUMNS <= self.columns ? BLOCK_COLUMNS : 1;
        if (width == 1)
            sweep_block(&self, id, channels, column, 1);
        else
            sweep_block(&self, id, channels, column, BLOCK_COLUMNS);
        column += width;
        if (stop_poll_after(self.poll, width * self.height * channels))
            return;
    }
}

static void sweep_forward(const struct sweep *self)
{
    const struct metric *metric = self->task->metric;
#define SWEEP_IF_CHOSEN(id, name, local, gap, needs, ...)                                          \
    else if (!((needs)&NEEDS_WITHOUT_PATH) && metric_recurrence(metric) == RECURRENCE_##id)        \
        sweep_columns(*self, RECURRENCE_##id, self->channels);
    if (!metric_uses_elastic_kernel(metric) && self->channels == 1)
        sweep_columns(*self, RECURRENCE_NONE, 1);
    else if (!metric_uses_elastic_kernel(metric))
        sweep_columns(*self, RECURRENCE_NONE, self->channels);
    FOR_EACH_ELASTIC(SWEEP_IF_CHOSEN)
#undef SWEEP_IF_CHOSEN
}

/* Adds the runs of one column: the samples of the `visiting` lanes in these rows. */
static void add_runs(const struct sweep *self, const lane_set *visiting, const vector *samples,
                     struct span rows, struct sample_sum *sums, int64_t stride)
{
    const integers lane_bit = ((integers){0} + 1) << lane_numbers();
    const struct sum_scale scale = self->task->batch->scale;
    for (int64_t c = 0; c < self->channels; c++) {
        vector runs = broadcast(0);
        integers counts = {0};
        for (int64_t row = rows.end - 1; row >= rows.begin; row--) {
            const integers is_in = (lane_bit & visiting[row]) != 0;
            runs += (vector)(is_in & (integers)samples[row * self->channels + c]);
            counts -= is_in;
        }
        struct sample_sum sum = {0};
        for (int lane = 0; lane < LANES; lane++) {
            sample_sum_add(&sum, runs[lane], scale);
            sum.count += (uint64_t)counts[lane];
        }
        sample_sum_merge(&sums[c * stride], sum);
    }
}

/* Follows the paths through one column, which they enter in `rows`. Returns the rows that they
 * visit, and leaves in `rows` those in which they enter the column before. */
static struct span trace_column(const struct sweep *self, int column, struct span *rows)
{
    const struct steps *steps = self->steps + column * self->height;
    const int first = self->spans[column].begin;
    unsigned going_up = 0, going_diagonally = 0;
    int row = rows->end - 1;
    for (; row >= rows->begin || going_up; row--) {
        const unsigned here = self->entering[row] | going_up;
        const struct steps step = steps[row - first];
        self->visiting[row] = (lane_set)here;
        self->entering[row] =
            (lane_set)((here & step.not_diagonal & step.not_up) | going_diagonally);
        going_up = here & step.not_diagonal & ~(unsigned)step.not_up;
        going_diagonally = here & ~(unsigned)step.not_diagonal;
    }
    const struct span visited = {row + 1, rows->end};
    self->entering[row] = (lane_set)going_diagonally;
    rows->begin = row + !going_diagonally;
    while (!self->entering[rows->end - 1])
        rows->end--;
    return visited;
}

static void trace_back(const struct sweep *self, struct sample_sum *sums)
{
    const int used = (int)range_size(self->task->members);
    struct span rows = {(int)self->lengths[0] - 1, self->rows};
    memset(self->entering - 1, 0, ((size_t)self->rows + 1) * sizeof(lane_set));
    for (int lane = 0; lane < used; lane++)
        self->entering[self->lengths[lane] - 1] |= (lane_set)(1U << lane);
    for (int column = self->columns - 1; column >= 0; column--)
        add_runs(self, self->visiting, self->samples, trace_column(self, column, &rows),
                 sums + column, self->columns);
}

static void open_sweep(struct sweep *self, const struct align_task *task)
{
    const struct metric *metric = task->metric;
    const struct shape *shard = &task->shard->shape, *centers = &task->batch->centers->shape;
    const struct layout at = layout_for(metric, shard, centers);
    char *scratch = task->scratch;
    self->with = (struct cell_constants)CELL_CONSTANTS(metric, CONSTANT);
    self->task = task;
    self->columns = (int)shape_length(centers, task->center);
    self->channels = (int)(shard->channels / metric_paths(metric, shard->channels));
    for (int lane = 0; lane < LANES; lane++) {
        self->lengths[lane] = self->rows = (int)shape_length(shard, member_in(task, lane));
        self->transposed[lane] = metric_constraint(metric, self->columns, self->rows);
    }
    self->is_ragged = self->lengths[0] < self->rows;
    self->samples = (vector *)(scratch + at.samples) + self->channels;
    self->costs = (vector *)(scratch + at.costs) + 1;
    self->spans = (struct span *)(scratch + at.spans);
    self->steps = (struct steps *)(scratch + at.steps);
    self->height = at.height;
    self->entering = (lane_set *)(scratch + at.entering) + 1;
    self->visiting = (lane_set *)(scratch + at.visiting) + 1;
}

static void run(const struct align_task *task)
{
    const struct align_batch *batch = task->batch;
    struct stop_poll poll = {.flag = task->stop};
    struct sweep self;
    open_sweep(&self, task);
    self.poll = &poll;
    double costs[LANES] = {0};
    for (int64_t path = 0; path < task->shard->shape.channels / self.channels; path++) {
        self.center =
            (const real *)series_values(batch->centers, task->center) + path * self.columns;
        gather(&self, task->shard, path);
        sweep_forward(&self);
        if (task->stop->is_raised) /* the sweep may be unfinished, so no path can be traced */
            return;
        for (int lane = 0; lane < LANES; lane++)
            costs[lane] = add_path(task->metric, path, &costs[lane],
                                   self.costs[self.lengths[lane] - 1][lane]);
        trace_back(&self, task->sums + path * self.columns);
    }
    for (int lane = 0; lane < range_size(task->members); lane++)
        exact_sum_add(task->cost, costs[lane]);
}

const struct align_kernel KERNEL_NAME = {LANES, scratch_bytes, run};
