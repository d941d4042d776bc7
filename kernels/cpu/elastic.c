/* The SIMD kernel for any recurrence of core/recurrence.h, in any constraint.
 *
 * As in lanes.c each lane takes a training series, and ROWS rows advance together. But series are
 * aligned at their starts, so no cost depends on padding: after a lane's last column come numbers
 * that nothing reads. Only the loops along a row and along the diagonal are compiled for each
 * recurrence. */
#include "kernels/metrics/elastic.h"

#include "kernels/cpu/lanes.h"

enum { ROWS = 4, LONGEST_RUN = 64 };

/* One series in each lane, with the channels of one path. */
struct side {
    integers lengths;
    int64_t shortest, longest;
    const real *values[LANES];
};

/* The rows in flight. */
struct front {
    vector left[ROWS],
        corner; /* the costs left of the next column: in them, and in the row above */
    vector gaps[ROWS];
    integers begin[ROWS], end[ROWS]; /* the columns that the constraint allows */
    integers is_past[ROWS];          /* the lane has no such row, and keeps the costs above */
    int64_t row;
};

struct sweep {
    const struct metric *metric;
    enum recurrence id;
    struct cell_constants constants;
    int64_t channels;
    struct side x, y;
    /* [sample][channel]. Both have a sample -1, which for the columns is 0. */
    vector *rows, *columns;
    vector *gaps, *above;     /* [column] */
    vector *weights;          /* [column - row] */
    vector offsets, divisors; /* of struct count_scale */
    vector last_diagonal;     /* column - row of each lane's last cell */
    int64_t prepared_rows;    /* the length of x that those three and the weights are for */
    bool is_diagonal;         /* the band leaves no other path */
    /* With limits, a cell is live if in some lane its elastic_least_total is within `threshold`. */
    bool has_limits;
    vector column_limits, threshold;
    real margin; /* the factor from a limit to its threshold */
    struct stop_poll *poll;
};

SPECIALISED vector local_cost(const struct sweep *self, const vector *x, const vector *y,
                              enum recurrence id, bool has_channels)
{
    vector sum = broadcast(0);
    for (int64_t c = 0; c < (has_channels ? self->channels : 1); c++)
        sum = add_local(id, has_channels, x[c] - y[c], sum);
    return finish_local(id, has_channels, sum);
}

SPECIALISED void advance_with(const struct sweep *shared, struct front *shared_front,
                              struct range part, enum recurrence id, bool is_masked,
                              bool has_channels)
{
    /* Copies that the stores below cannot alias. */
    const struct sweep self = {.constants = shared->constants, .channels = shared->channels};
    const int64_t channels = has_channels ? self.channels : 1;
    const vector *columns = shared->columns, *gaps = shared->gaps,
                 *weights = shared->weights - shared_front->row;
    vector *above = shared->above, held[1 + ROWS], left[ROWS], row_gaps[ROWS];
    vector corner = shared_front->corner;
    for (int r = -1; r < ROWS; r++)
        held[1 + r] = shared->rows[r];
    for (int r = 0; r < ROWS; r++) {
        left[r] = shared_front->left[r];
        row_gaps[r] = shared_front->gaps[r];
    }
    const vector *rows = has_channels ? shared->rows : held + 1;
    for (int64_t j = part.begin; j < part.end; j++) {
        struct cell_inputs at = {.up = above[j], .diagonal = corner, .column_gap = gaps[j]};
        corner = at.up;
        UNROLLED
        for (int64_t r = 0; r < ROWS; r++) {
            const vector *x = rows + r * channels, *y = columns + j * channels;
            at.left = left[r];
            at.row_gap = row_gaps[r];
            at.cost = local_cost(&self, x, y, id, has_channels);
            if (recurrence_needs_any(id, NEEDS_COST_BEFORE))
                at.cost_before = local_cost(&self, x - channels, y - channels, id, has_channels);
            if (recurrence_needs_any(id, NEEDS_WEIGHT))
                at.weight = weights[j - r];
            const vector cost = elastic_cell(id, at, &self.constants);
            left[r] =
                is_masked
                    ? choose(((lane_int)j >= shared_front->begin[r]) &
                                 ((lane_int)j < shared_front->end[r]),
                             cost, choose(shared_front->is_past[r], at.up, broadcast(INFINITY)))
                    : cost;
            at.up = left[r];
            at.diagonal = at.left;
        }
        above[j] = at.up;
    }
    for (int r = 0; r < ROWS; r++)
        shared_front->left[r] = left[r];
    shared_front->corner = corner;
}

/* The last cell at radius 0. `at` has the borders and gaps of the first cell. */
SPECIALISED vector diagonal_with(const struct sweep *self, const real *query, struct cell_inputs at,
                                 enum recurrence id)
{
    const bool has_channels = form_of(id).local != LOCAL_SIGNED && self->channels > 1;
    const int64_t length = self->y.longest, channels = has_channels ? self->channels : 1;
    for (int64_t j = 0; j < length; j++) {
        const vector *y = self->columns + j * channels;
        vector sum = add_local(id, has_channels, broadcast(query[j]) - *y, broadcast(0));
        for (int64_t c = 1; c < channels; c++)
            sum = add_local(id, true, broadcast(query[c * length + j]) - y[c], sum);
        at.cost_before = at.cost;
        at.cost = finish_local(id, has_channels, sum);
        at.diagonal = elastic_cell(id, at, &self->constants);
        at.left = at.up = broadcast(INFINITY);
    }
    return at.diagonal;
}

/* Advances the front over some columns. Only with one channel is it worth leaving out the mask. */
typedef void advancer(const struct sweep *, struct front *, struct range columns, bool is_masked);

#define DEFINE_ADVANCER(id, name, local, ...)                                                      \
    static void advance_##id(const struct sweep *self, struct front *front, struct range columns,  \
                             bool is_masked)                                                       \
    {                                                                                              \
        if ((local) != LOCAL_SIGNED && self->channels > 1)                                         \
            advance_with(self, front, columns, RECURRENCE_##id, true, true);                       \
        else if (is_masked)                                                                        \
            advance_with(self, front, columns, RECURRENCE_##id, true, false);                      \
        else                                                                                       \
            advance_with(self, front, columns, RECURRENCE_##id, false, false);                     \
    }
FOR_EACH_ELASTIC(DEFINE_ADVANCER)

/* Masks only the columns outside `inner`, in which every lane has every row in flight. */
static void advance(const struct sweep *self, struct front *front, struct range part,
                    struct range inner)
{
#define LIST_ADVANCER(id, ...) advance_##id,
    static advancer *const advancers[] = {NULL, FOR_EACH_ELASTIC(LIST_ADVANCER)};
    const int64_t begin = clamp64(inner.begin, part.begin, part.end);
    const int64_t cuts[] = {part.begin, begin, clamp64(inner.end, begin, part.end), part.end};
    for (int i = 0; i < 3; i++)
        if (cuts[i] < cuts[i + 1])
            advancers[self->id](self, front, (struct range){cuts[i], cuts[i + 1]}, i != 1);
}

/* The gap of the sample whose channels start at `sample`. */
static inline vector gap_of(const struct sweep *self, const vector *sample)
{
    if (form_of(self->id).gap == GAP_FIXED)
        return self->constants.penalty;
    const bool has_channels = self->channels > 1;
    vector sum = broadcast(0);
    for (int64_t c = 0; c < self->channels; c++)
        sum = add_gap(self->id, has_channels, sample[c], sample[c - self->channels],
                      &self->constants, sum);
    return finish_gap(self->id, has_channels, &self->constants, sum);
}

/* Lane i takes series indices[i]. */
static struct side side_of(const struct sweep *self, const struct series_set *set,
                           const int64_t *indices, int64_t path)
{
    struct side side = {.shortest = MAX_LENGTH};
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t length = shape_length(&set->shape, indices[lane]);
        side.values[lane] =
            (const real *)series_values(set, indices[lane]) + path * self->channels * length;
        side.lengths[lane] = (lane_int)length;
        side.shortest = min64(side.shortest, length);
        side.longest = max64(side.longest, length);
    }
    return side;
}

static void take_columns(struct sweep *self, struct side y)
{
    const int64_t channels = self->channels;
    self->y = y;
    self->prepared_rows = 0;
    for (int64_t c = 0; c < channels; c++) {
        const real *values[LANES];
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = y.values[lane] + c * y.lengths[lane];
        vector *out = self->columns + c;
        out[-channels] = broadcast(0);
        int64_t j = 0;
        for (; j + TRANSPOSED <= y.shortest; j += TRANSPOSED)
            transpose(values, j, out + j * channels, channels);
        for (; j < y.longest; j++)
            for (int lane = 0; lane < LANES; lane++)
                out[j * channels][lane] = values[lane][min64(j, y.lengths[lane] - 1)];
    }
    for (int64_t j = 0; j < y.longest; j++)
        self->gaps[j] = gap_of(self, self->columns + j * channels);
}

/* Without a query, each lane's series meets itself. */
static void take_rows(const struct sweep *self, const real *query, struct front *front)
{
    const int64_t channels = self->channels, length = self->x.longest;
    for (int64_t r = -1; r < ROWS; r++) {
        const int64_t row = min64(front->row + r, length - 1);
        for (int64_t c = 0; c < channels; c++)
            self->rows[r * channels + c] = query && row >= 0 ? broadcast(query[c * length + row])
                                                             : self->columns[row * channels + c];
    }
    for (int64_t r = 0; r < ROWS; r++)
        front->gaps[r] = gap_of(self, self->rows + r * channels);
}

/* Computes what depends on the lengths of both sides. */
static void prepare_lengths(struct sweep *self)
{
    const integers n = self->x.lengths, m = self->y.lengths;
    self->prepared_rows = self->x.longest;
    self->last_diagonal = __builtin_convertvector(m - n, vector);
    for (int lane = 0; lane < LANES; lane++) {
        const struct count_scale scale = count_scale_of(self->id, (int)n[lane], (int)m[lane]);
        self->offsets[lane] = (real)scale.offset;
        self->divisors[lane] = (real)scale.divisor;
    }
    if (!recurrence_needs_any(self->id, NEEDS_WEIGHT))
        return;
    const vector longer =
        greater(__builtin_convertvector(n, vector), __builtin_convertvector(m, vector));
    const int64_t rows = round_up(self->x.longest, ROWS), columns = self->y.longest;
    for (int64_t apart = 0; apart < (self->is_diagonal ? 1 : max64(rows, columns)); apart++) {
        const vector weight =
            elastic_weight(self->id, broadcast((real)apart), longer, &self->constants);
        if (apart < rows)
            self->weights[-apart] = weight;
        if (apart < columns)
            self->weights[apart] = weight;
    }
}

/* The columns that some row in flight allows in some lane, and those that all allow in all. */
struct reach {
    struct range any, all;
};

/* There is a constraint for each lane, or only one for all. */
static struct reach take_masks(const struct sweep *self, const struct constraint *constraints,
                               int count, struct front *front)
{
    struct reach reach = {{MAX_LENGTH, 0}, {0, MAX_LENGTH}};
    for (int r = 0; r < ROWS; r++) {
        const int row = (int)front->row + r;
        for (int lane = 0; lane < count; lane++) {
            const struct span own =
                constraint_columns(&constraints[lane], (int)min64(row, constraints[lane].rows - 1));
            reach.any =
                (struct range){min64(reach.any.begin, own.begin), max64(reach.any.end, own.end)};
            reach.all =
                (struct range){max64(reach.all.begin, own.begin), min64(reach.all.end, own.end)};
            if (lane == 0) {
                front->begin[r] = (integers){0} + own.begin;
                front->end[r] = (integers){0} + own.end;
            } else {
                front->begin[r][lane] = own.begin;
                front->end[r][lane] = own.end;
            }
        }
        front->is_past[r] = row >= self->x.lengths;
        front->end[r] &= ~front->is_past[r];
    }
    reach.all.end = front->row + ROWS > self->x.shortest ? 0 : reach.all.end;
    return reach;
}

static int make_constraints(const struct sweep *self, struct constraint constraints[LANES])
{
    const struct side *x = &self->x, *y = &self->y;
    const bool is_same = x->shortest == x->longest && y->shortest == y->longest;
    const bool is_whole = !self->metric->slope &&
                          metric_band(self->metric, 1, 1).high >= min64(x->longest, y->longest) - 1;
    if (is_same || is_whole) {
        constraints[0] = metric_constraint(self->metric, x->longest, y->longest);
        return 1;
    }
    for (int lane = 0; lane < LANES; lane++)
        constraints[lane] = metric_constraint(self->metric, x->lengths[lane], y->lengths[lane]);
    return LANES;
}

/* Sets the costs left of column `begin`. The row above holds costs in the columns `known`, and
 * *border is its cost in column -1. */
static void enter_columns(const struct sweep *self, struct front *front, int64_t begin,
                          struct range known, vector *border)
{
    front->corner = begin == 0                                  ? *border
                    : begin > known.begin && begin <= known.end ? self->above[begin - 1]
                                                                : broadcast(INFINITY);
    for (int r = 0; r < ROWS; r++) {
        *border = elastic_border(self->id, *border, front->gaps[r]);
        front->left[r] = begin == 0 ? *border : broadcast(INFINITY);
    }
}

static inline bool is_live(const struct sweep *self, vector cost, int64_t row, int64_t column)
{
    const vector offset = self->last_diagonal - broadcast((real)(column - row));
    return any_at_most(elastic_least_total(cost, offset, &self->constants), self->threshold);
}

/* The columns of `known` from the first live one to the last, in the row above `row`. A live border
 * keeps column 0. */
static struct range live_columns(const struct sweep *self, int64_t row, struct range known,
                                 vector border)
{
    while (known.begin < known.end &&
           !is_live(self, self->above[known.end - 1], row - 1, known.end - 1))
        known.end--;
    if (known.begin == 0 && is_live(self, border, row - 1, -1))
        return (struct range){0, max64(known.end, 1)};
    while (known.begin < known.end &&
           !is_live(self, self->above[known.begin], row - 1, known.begin))
        known.begin++;
    return known;
}

static bool ends_live(const struct sweep *self, const struct front *front, int64_t column)
{
    bool is_any = false;
    for (int r = 0; r < ROWS; r++)
        is_any |= is_live(self, front->left[r], front->row + r, column);
    return is_any;
}

/* Fills in the top border for as long as it is live, and returns its columns. */
static struct range start_border(const struct sweep *self)
{
    vector cost = broadcast(0);
    int64_t j = 0;
    for (; j < self->y.longest && (!self->has_limits || is_live(self, cost, -1, j - 1)); j++)
        self->above[j] = cost = elastic_border(self->id, cost, self->gaps[j]);
    return (struct range){0, j};
}

/* The last cell of each lane's pair. With limits it visits only the cells next to live ones
 * (PrunedDTW), so a cost above its limit may come back higher. */
__attribute__((noinline)) static vector sweep_pairs(const struct sweep *self, const real *query)
{
    struct constraint constraints[LANES];
    const int count = make_constraints(self, constraints);
    vector border = broadcast(0), *above = self->above;
    struct range known = start_border(self);
    struct front front;
    for (front.row = 0; front.row < self->x.longest; front.row += ROWS) {
        const struct range live =
            self->has_limits ? live_columns(self, front.row, known, border) : known;
        if (live.begin == live.end)
            return broadcast(INFINITY);
        take_rows(self, query, &front);
        const struct reach reach = take_masks(self, constraints, count, &front);
        const int64_t begin = max64(reach.any.begin, live.begin);
        enter_columns(self, &front, begin, known, &border);
        struct range part = {begin, self->has_limits ? min64(live.end + ROWS + 1, reach.any.end)
                                                     : reach.any.end};
        while (part.begin < part.end) {
            for (int64_t j = max64(part.begin, known.end); j < part.end; j++)
                above[j] = broadcast(INFINITY);
            advance(self, &front, part, reach.all);
            const bool goes_on = part.end < reach.any.end && ends_live(self, &front, part.end - 1);
            part = range_from(part.end, goes_on ? 2 * ROWS : 0, reach.any.end);
        }
        known = (struct range){begin, part.begin};
        if (stop_poll_after(self->poll, range_size(known) * ROWS * self->channels))
            return broadcast(INFINITY);
    }
    vector costs = broadcast(INFINITY);
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t last = self->y.lengths[lane] - 1;
        if (last >= known.begin && last < known.end)
            costs[lane] = above[last][lane];
    }
    return costs;
}

static vector sweep_diagonal(const struct sweep *self, const real *query)
{
    struct front front = {.row = 0};
    take_rows(self, query, &front);
    const struct cell_inputs first = {
        .left = elastic_border(self->id, broadcast(0), *front.gaps),
        .up = elastic_border(self->id, broadcast(0), *self->gaps),
        .row_gap = *front.gaps,
        .column_gap = *self->gaps,
        .weight = recurrence_needs_any(self->id, NEEDS_WEIGHT) ? *self->weights : broadcast(0)};
#define CALL_DIAGONAL(id, ...)                                                                     \
    case RECURRENCE_##id:                                                                          \
        return diagonal_with(self, query, first, RECURRENCE_##id);
    switch (self->id) {
        FOR_EACH_ELASTIC(CALL_DIAGONAL)
    default:
        __builtin_unreachable();
    }
}

/* A quarter of the standard deviation of each lane's columns, over all their channels. */
static vector eps_of_columns(const struct sweep *self)
{
    vector eps;
    for (int lane = 0; lane < LANES; lane++) {
        const real *values = self->y.values[lane];
        const int64_t count = self->channels * self->y.lengths[lane];
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < count; i++)
            sum += values[i];
        const double mean = sum / (double)count;
        for (int64_t i = 0; i < count; i++)
            squares += (values[i] - mean) * (values[i] - mean);
        eps[lane] = (real)(sqrt(squares / (double)count) / 4);
    }
    return eps;
}

/* Takes these series as the columns. Returns each one's cost against itself or its own eps, if the
 * metric needs either. */
__attribute__((noinline)) static vector take_and_summarise(struct sweep *self, struct side series)
{
    take_columns(self, series);
    self->x = series;
    if (!recurrence_needs_any(self->id, NEEDS_SELF_COSTS))
        return metric_needs_summaries(self->metric) ? eps_of_columns(self) : broadcast(0);
    return sweep_pairs(self, NULL);
}

/* Adds one path of one query to the task's costs. */
static void compare_query(struct sweep *self, const struct lanes_task *task, int64_t query,
                          int64_t path, real row_summary, vector column_summaries)
{
    const int64_t length = shape_length(&task->queries->shape, query);
    self->x.lengths = (integers){0} + (lane_int)length;
    self->x.shortest = self->x.longest = length;
    if (self->prepared_rows != length)
        prepare_lengths(self);
    if (isnan(self->metric->parameters.eps))
        self->constants.eps = greater(broadcast(row_summary), column_summaries);
    vector limits = broadcast(INFINITY);
    if (self->has_limits) {
        const double own =
            task->row_limits ? task->row_limits[query - task->run.begin] : task->limit;
        limits = elastic_limit(greater(broadcast((real)own), self->column_limits), self->offsets,
                               self->divisors);
        self->threshold = limits * self->margin;
    }
    const real *values =
        (const real *)series_values(task->queries, query) + path * self->channels * length;
    vector costs = self->is_diagonal ? sweep_diagonal(self, values) : sweep_pairs(self, values);
    costs = (choose(costs <= limits, costs, broadcast(INFINITY)) - self->offsets) / self->divisors;
    if (recurrence_needs_any(self->id, NEEDS_SELF_COSTS))
        costs = elastic_divergence(costs, broadcast(row_summary), column_summaries);
    double *totals = task->costs + (query - task->run.begin) * task->cost_stride;
    for (int lane = 0; lane < LANES; lane++)
        totals[lane] = add_path(self->metric, path, totals + lane, costs[lane]);
}

/* The vectors in each array of struct sweep. */
struct sizes {
    int64_t rows, columns, gaps, weights_below, weights_above;
};

static struct sizes sizes_for(const struct metric *metric, const struct shape *shard,
                              const struct shape *queries)
{
    const enum recurrence id = metric_recurrence(metric);
    const int64_t channels = shard->channels / metric_paths(metric, shard->channels);
    const bool weighs = recurrence_needs_any(id, NEEDS_WEIGHT);
    const bool summarises = metric_needs_summaries(metric);
    const int64_t columns = max64(shard->max_length, summarises ? queries->max_length : 0);
    return (struct sizes){(1 + ROWS) * channels, (1 + columns) * channels, columns,
                          weighs ? queries->max_length + ROWS : 0, weighs ? columns : 0};
}

static struct lanes_needs needs(const struct metric *metric, const struct shape *shard,
                                const struct shape *queries)
{
    const struct sizes sizes = sizes_for(metric, shard, queries);
    const int64_t vectors =
        sizes.rows + sizes.columns + 2 * sizes.gaps + sizes.weights_below + sizes.weights_above;
    return (struct lanes_needs){LONGEST_RUN,
                                (size_t)round_up(vectors * VECTOR_BYTES, SCRATCH_ALIGNMENT)};
}

static void run(const struct lanes_task *task)
{
    const struct metric *metric = task->metric;
    const struct sizes sizes = sizes_for(metric, &task->shard->shape, &task->queries->shape);
    const int64_t paths = metric_paths(metric, task->shard->shape.channels);
    struct sweep self = {metric, metric_recurrence(metric), CELL_CONSTANTS(metric, CONSTANT),
                         .channels = task->shard->shape.channels / paths,
                         .poll = &(struct stop_poll){.flag = task->stop}};
    self.is_diagonal = metric_is_diagonal(metric, &task->shard->shape, &task->queries->shape);
    self.has_limits = task->abandons || task->row_limits;
    self.margin = (real)(1 / metric_shrink(metric, &task->shard->shape, &task->queries->shape));
    for (int lane = 0; lane < LANES; lane++)
        self.column_limits[lane] = (real)task->column_limits[lane];
    self.rows = (vector *)task->scratch + self.channels;
    self.columns = self.rows + sizes.rows;
    self.gaps = self.columns - self.channels + sizes.columns;
    self.above = self.gaps + sizes.gaps;
    self.weights = self.above + sizes.gaps + sizes.weights_below;
    for (int64_t path = 0; path < paths; path++) {
        vector of_queries[LONGEST_RUN / LANES] = {0};
        for (int64_t i = 0; i < range_size(task->run) && metric_needs_summaries(metric);
             i += LANES) {
            int64_t indices[LANES];
            for (int lane = 0; lane < LANES; lane++)
                indices[lane] = min64(task->run.begin + i + lane, task->run.end - 1);
            of_queries[i / LANES] =
                take_and_summarise(&self, side_of(&self, task->queries, indices, path));
        }
        const vector of_members =
            take_and_summarise(&self, side_of(&self, task->shard, task->members, path));
        for (int64_t i = 0; i < range_size(task->run); i++)
            compare_query(&self, task, task->run.begin + i, path, of_queries[i / LANES][i % LANES],
                          of_members);
    }
}

const struct lanes_kernel KERNEL_NAME = {LANES, needs, run};
