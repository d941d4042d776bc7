/* The cost matrix is swept in strips of columns that stay in cache, ROWS rows at a time so that
 * their dependency chains overlap. Series are aligned at their ends (see PADDING_F32), and rows and
 * columns are numbered so that those ends coincide in every lane. */
#include "kernels/cpu/lanes.h"

#include "kernels/cpu/strip.h"

enum {
    STRIP_BYTES = 32 << 10, /* a first-level cache */
    EDGE_BYTES = 512 << 10, /* a second-level cache */
    NARROWEST_STRIP = 16,
    LONGEST_RUN = 64,
    WHOLE_BYTES = 1 << 20, /* most bytes in the single strip that early abandoning needs */
    GATHERED_COLUMNS = 16,
};

/* The shard's shape, with only the channels that share one path. */
static struct shape path_shape(const struct metric *metric, const struct shape *shard)
{
    struct shape shape = *shard;
    shape.channels /= metric_paths(metric, shard->channels);
    return shape;
}

static int64_t strip_width(const struct shape *shard)
{
    int64_t fitting = STRIP_BYTES / ((shard->channels + 1) * VECTOR_BYTES);
    int64_t narrowest = min64(NARROWEST_STRIP, EDGE_BYTES / (shard->channels * VECTOR_BYTES));
    return even_piece(shard->max_length, max64(fitting, narrowest));
}

/* The width of a strip that holds whole series, or 0 if they are too large for one. */
static int64_t whole_width(const struct shape *shard)
{
    return shard->max_length * (shard->channels + 1) * VECTOR_BYTES <= WHOLE_BYTES
               ? shard->max_length
               : 0;
}

/* The edge is a strip's last column, which the next strip reads. Under a narrow band it is a ring
 * buffer of this many rows; otherwise the result is 0. */
static int64_t ring_size(const struct metric *metric, const struct shape *shard,
                         const struct shape *queries)
{
    int64_t spread = shard->max_length - shard->min_length;
    int64_t width = metric_band(metric, queries->min_length, shard->max_length).high -
                    metric_band(metric, queries->max_length, shard->min_length).low + spread;
    int64_t size = ROWS;
    while (size <= width + (int64_t)2 * ROWS)
        size *= 2;
    return size < queries->max_length ? size : 0;
}

/* The number of vectors that one query carries from strip to strip. */
static int64_t edge_size(const struct metric *metric, const struct shape *shard,
                         const struct shape *queries)
{
    if (metric->box_weight == 0 && metric_uses_diagonal_kernel(metric, shard, queries))
        return 1;
    int64_t ring = ring_size(metric, shard, queries);
    return strip_width(shard) < shard->max_length ? (ring ? ring : queries->max_length) + ROWS : 0;
}

static struct lanes_needs needs(const struct metric *metric, const struct shape *whole_shard,
                                const struct shape *queries)
{
    const struct shape seen = path_shape(metric, whole_shard), *shard = &seen;
    int64_t edge = edge_size(metric, shard, queries);
    int64_t run = clamp64(EDGE_BYTES / VECTOR_BYTES / max64(edge, 1), 1, LONGEST_RUN);
    int64_t vectors =
        max64(strip_width(shard), whole_width(shard)) * (shard->channels + 1) + run * edge;
    int64_t bytes = vectors * VECTOR_BYTES + shard->channels * ROWS * (int64_t)sizeof(real);
    return (struct lanes_needs){run,
                                (size_t)ceil_div(bytes, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT};
}

/* The cost just left of the strip. The earlier strip wrote `edge` wherever the band allows. */
static inline vector left_boundary(const struct strip *strip, const struct band *band,
                                   const vector *edge, int64_t row)
{
    int64_t column = strip->columns.begin - 1;
    if (row < 0)
        return top_boundary(strip, column);
    if (column < 0 || column - row < band->low || column - row > band->high)
        return broadcast(INFINITY);
    return edge[row & strip->edge_mask];
}

/* Takes one query down one strip. Returns the cost at the foot of its last column. */
SPECIALISED vector sweep_strip(const struct lanes_task *task, const struct strip *strip,
                               int64_t query, vector *edge, struct form form)
{
    const real *values = path_values(task->queries, query, strip);
    const int64_t length = shape_length(&task->queries->shape, query);
    const int64_t width = range_size(strip->columns);
    const struct lane_bands bands = bands_for(task->metric, strip, length);

    int64_t first = max64(0, strip->columns.begin - bands.any.high);
    int64_t row = length - ceil_div(length - first, ROWS) * ROWS;
    int64_t end = min64(length, strip->columns.end - bands.any.low);
    for (int64_t j = 0; j < width; j++)
        strip->above[j] =
            row > 0 ? broadcast(INFINITY) : top_boundary(strip, strip->columns.begin + j);

    vector corner = left_boundary(strip, &bands.any, edge, row - 1);
    for (; row < end; row += ROWS) {
        struct front front = {.corner = corner};
        for (int r = 0; r < ROWS; r++)
            front.left[r] = left_boundary(strip, &bands.any, edge, row + r);
        take_rows(strip, values, length, row, form);
        corner = front.left[ROWS - 1];
        advance_within(strip, &bands, &front, row,
                       enter_band(strip, &bands, &front, row, strip->columns), form);
        if (strip->columns.end < strip->longest)
            for (int r = 0; r < ROWS; r++)
                edge[(row + r) & strip->edge_mask] = front.left[r];
    }
    return strip->above[width - 1];
}

/* Gathers the columns up to `end` of a strip that holds whole series. This is done on demand, since
 * an abandoned pair never reaches most of them. */
static void reach_columns(const struct lanes_task *task, const struct strip *strip, int64_t end,
                          int64_t *ready)
{
    const struct range more = {*ready, min64(round_up(end, GATHERED_COLUMNS), strip->longest)};
    gather_columns(task, strip, more);
    for (int64_t j = more.begin; j < more.end; j++)
        strip->above[j] = top_boundary(strip, j);
    *ready = more.end;
    /* The next columns lie in too many places for the hardware prefetcher. */
    for (int lane = 0; lane < LANES && strip->lead[0] == 0 && strip->channels > FUSED_CHANNELS;
         lane++) {
        const real *next = path_values(task->shard, task->members[lane], strip) +
                           min64(more.end + GATHERED_COLUMNS, strip->longest) - 1;
        for (int64_t c = 0; c < strip->channels; c++)
            __builtin_prefetch(next + c * strip->longest, 0, 2);
    }
}

/* Every path ends in the last cell, so before that it must stay lower by that cell's cost. */
SPECIALISED vector limit_before_last(const struct lanes_task *task, const struct strip *strip,
                                     const real *values, int64_t length, struct form form)
{
    const int64_t last = strip->longest - 1;
    vector sums[2][ROWS];
    gather_columns(task, strip, (struct range){last, last + 1});
    take_rows(strip, values, length, length - ROWS, form);
    sum_channels(sums, strip, strip->samples + last * strip->channels, 1,
                 (struct form){0, form.boxes, false});
    const real rounding = 1e-5F;
    return (real)task->limit * (1 + rounding) + SMALLEST - sums[0][ROWS - 1] * (1 - rounding);
}

/* As sweep_strip for a strip of whole series, but with early abandoning and PrunedDTW: it visits
 * only the live columns, where some lane could still end within the limit. Every other cell is
 * stale or too high, and leads above the limit either way; so a cost within the limit is exact. */
SPECIALISED vector sweep_live(const struct lanes_task *task, const struct strip *strip,
                              struct form form)
{
    const real *values = path_values(task->queries, task->run.begin, strip);
    const int64_t length = shape_length(&task->queries->shape, task->run.begin);
    const vector limit = limit_before_last(task, strip, values, length, form);
    const struct lane_bands bands = bands_for(task->metric, strip, length);
    struct range live = {0, strip->lead[0]};
    int64_t ready = 0;
    for (int64_t row = length - round_up(length, ROWS); row < length; row += ROWS) {
        struct front front = {.corner = broadcast(row <= 0 ? 0 : INFINITY)};
        for (int r = 0; r < ROWS; r++)
            front.left[r] = broadcast(row + r < 0 ? 0 : INFINITY);
        take_rows(strip, values, length, row, form);
        const struct range allowed =
            enter_band(strip, &bands, &front, row, (struct range){live.begin, strip->longest});
        struct range part = {allowed.begin, min64(live.end + ROWS, allowed.end)};
        for (live = (struct range){allowed.begin, allowed.begin}; part.begin < part.end;) {
            if (part.end > ready)
                reach_columns(task, strip, part.end, &ready);
            advance_within(strip, &bands, &front, row, part, form);
            live.end = part.end;
            const vector lowest =
                least(least(front.left[0], front.left[1]), least(front.left[2], front.left[3]));
            part = range_from(part.end, any_at_most(lowest, limit) ? 2 * ROWS : 0, allowed.end);
        }
        if (row + ROWS == length && live.end == strip->longest)
            return choose(strip->above[live.end - 1] <= (real)task->limit,
                          strip->above[live.end - 1], broadcast(INFINITY));
        while (live.begin < live.end && !any_at_most(strip->above[live.begin], limit))
            live.begin++;
        while (live.begin < live.end && !any_at_most(strip->above[live.end - 1], limit))
            live.end--;
        if (live.begin == live.end)
            break;
    }
    return broadcast(INFINITY);
}

/* Adds one strip of the diagonal to the running costs of ROWS queries from `query` on. `fused` is
 * as in struct form. */
SPECIALISED void sweep_diagonal(const struct lanes_task *task, const struct strip *strip,
                                int64_t query, vector *running, int fused)
{
    const int64_t channels = fused ? fused : strip->channels;
    const int64_t count = min64(ROWS, task->run.end - query);
    const real *values[ROWS];
    vector costs[ROWS];
    for (int r = 0; r < ROWS; r++) {
        values[r] = path_values(task->queries, query + min64(r, count - 1), strip);
        costs[r] = strip->columns.begin > 0 ? running[min64(r, count - 1)] : broadcast(0);
    }
    const vector *column = strip->samples;
    for (int64_t j = strip->columns.begin; j < strip->columns.end; j++, column += channels) {
        vector sums[ROWS];
        for (int r = 0; r < ROWS; r++)
            sums[r] = fused ? costs[r] : broadcast(0);
        for (int64_t c = 0; c < channels; c++)
            for (int r = 0; r < ROWS; r++)
                sums[r] = dtw_add_channel(broadcast(values[r][c * strip->longest + j]), column[c],
                                          sums[r]);
        for (int r = 0; r < ROWS; r++)
            costs[r] = fused ? sums[r] : dtw_add_sum(costs[r], sums[r]);
    }
    for (int r = 0; r < count; r++)
        running[r] = costs[r];
}

/* Adds one strip of the diagonal to the running costs of all the task's queries. Not inlined,
 * because beside the other sweeps its pointers would be spilled. */
__attribute__((noinline)) static void sweep_diagonals(const struct lanes_task *task,
                                                      const struct strip *strip, vector *running)
{
    for (int64_t query = task->run.begin; query < task->run.end; query += ROWS, running += ROWS) {
        if (strip->channels == 1)
            sweep_diagonal(task, strip, query, running, 1);
        else if (strip->channels == 2)
            sweep_diagonal(task, strip, query, running, 2);
        else if (strip->channels == 3)
            sweep_diagonal(task, strip, query, running, 3);
        else if (strip->channels == 4)
            sweep_diagonal(task, strip, query, running, 4);
        else
            sweep_diagonal(task, strip, query, running, 0);
    }
}

static void add_costs(const struct lanes_task *task, int64_t path, vector costs, double *totals)
{
    /* Subtract what rounding may have added to squares that underflow. */
    if (task->metric->box_weight > 0)
        costs = greatest_or_zero(costs * (real)task->metric->box_weight - SMALLEST, broadcast(0));
    for (int lane = 0; lane < LANES; lane++)
        totals[lane] = add_path(task->metric, path, totals + lane, costs[lane]);
}

SPECIALISED void run_with(const struct lanes_task *task, const struct shape *shard, int64_t path,
                          struct form form)
{
    const struct shape *queries = &task->queries->shape;
    const bool is_whole = task->abandons && whole_width(shard) > 0;
    const int64_t width = is_whole ? whole_width(shard) : strip_width(shard),
                  edge = edge_size(task->metric, shard, queries);
    const bool diagonal = !form.boxes && metric_uses_diagonal_kernel(task->metric, shard, queries);
    struct strip strip = {.first_channel = path * shard->channels,
                          .channels = shard->channels,
                          .samples = task->scratch,
                          .longest = shape_length(shard, task->members[LANES - 1]),
                          .edge_mask = ring_size(task->metric, shard, queries) - 1,
                          .banded = metric_is_banded(task->metric, shard, queries)};
    strip.above = strip.samples + width * strip.channels;
    vector *edges = strip.above + width;
    strip.rows = (real *)(edges + range_size(task->run) * edge);
    for (int lane = 0; lane < LANES; lane++)
        strip.lead[lane] = (lane_int)(strip.longest - shape_length(shard, task->members[lane]));

    if (is_whole) {
        strip.columns.end = strip.longest;
        add_costs(task, path, sweep_live(task, &strip, form), task->costs);
        return;
    }
    struct stop_poll poll = {.flag = task->stop};
    const int64_t strip_work = width * strip.channels * (diagonal ? 1 : queries->max_length);
    for (int64_t begin = 0; begin < strip.longest; begin += width) {
        strip.columns = range_from(begin, width, strip.longest);
        gather_columns(task, &strip, strip.columns);
        if (diagonal)
            sweep_diagonals(task, &strip, edges);
        for (int64_t i = 0; i < range_size(task->run); i++) {
            int64_t query = task->run.begin + i;
            vector costs = diagonal
                               ? edges[i]
                               : sweep_strip(task, &strip, query, edges + i * edge + ROWS, form);
            if (strip.columns.end == strip.longest)
                add_costs(task, path, costs, task->costs + i * task->cost_stride);
            if (stop_poll_after(&poll, strip_work))
                return;
        }
    }
}

typedef void form_runner(const struct lanes_task *, const struct shape *shard, int64_t path);

#define DEFINE_RUNNER(name, fused, boxes)                                                          \
    __attribute__((noinline)) static void name(const struct lanes_task *task,                      \
                                               const struct shape *shard, int64_t path)            \
    {                                                                                              \
        run_with(task, shard, path, (struct form){fused, boxes, false});                           \
    }
#define DEFINE_EXACT_RUNNER(name, fused) DEFINE_RUNNER(name, fused, false)

FOR_EACH_FORM(DEFINE_EXACT_RUNNER)
DEFINE_RUNNER(run_one_box, 2, true)
DEFINE_RUNNER(run_many_boxes, 0, true)

static form_runner *runner_for(const struct metric *metric, int64_t channels)
{
    static form_runner *const runners[1 + FUSED_CHANNELS] = {ALL_FORMS};
    if (metric->box_weight > 0)
        return channels == 2 ? run_one_box : run_many_boxes;
    return runners[channels <= FUSED_CHANNELS ? channels : 0];
}

static void run(const struct lanes_task *task)
{
    const struct shape shard = path_shape(task->metric, &task->shard->shape);
    form_runner *runner = runner_for(task->metric, shard.channels);
    for (int64_t path = 0; path < task->shard->shape.channels / shard.channels; path++)
        runner(task, &shard, path);
}

const struct lanes_kernel KERNEL_NAME = {LANES, needs, run};
