/* The cost matrix is swept in strips of columns that stay in cache, ROWS rows at a time so that
 * their dependency chains overlap. Series are aligned at their ends (see PADDING_F32), and rows and
 * columns are numbered so that those ends coincide in every lane. */
#include "kernels/cpu/lanes.h"

#include <stdbool.h>

#include "kernels/cpu/vector.h"

enum {
    ROWS = 4,
    STRIP_BYTES = 32 << 10, /* a first-level cache */
    EDGE_BYTES = 512 << 10, /* a second-level cache */
    NARROWEST_STRIP = 16,
    LONGEST_RUN = 64,
    GROUPS_BETWEEN_LOOKS = 2, /* at whether to abandon */
};

struct strip {
    struct range columns;            /* 0 is the first sample of the longest member */
    int64_t first_channel, channels; /* those that share this path */
    vector *samples;                 /* [column][channel] */
    vector *above;                   /* [column]: costs of the row above */
    real *rows;                      /* [channel][ROWS]: the query samples in flight */
    integers lead;                   /* columns of padding before each member */
    int64_t longest;                 /* the length of the longest member */
    int64_t edge_mask;               /* takes a row to its place in the edge */
    bool banded;
    bool is_abandoned;
};

/* A lane's cell is allowed if low <= column - row <= high. */
struct lane_bands {
    integers low, high;
    struct band any, all; /* allowed in some lane; in every lane */
};

/* The costs just left of the next column: for the rows in flight, and for the row above. */
struct front {
    vector left[ROWS], corner;
};

/* What a copy of the kernel is compiled for. */
struct form {
    int fused; /* the channel count, or 0 for many */
    bool boxes;
};

/* The shard as one path sees it. */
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

/* Under a narrow band, the edge between strips is a ring of this many rows; otherwise 0. */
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

/* The vectors that one query carries from strip to strip. */
static int64_t edge_size(const struct metric *metric, const struct shape *shard,
                         const struct shape *queries)
{
    if (metric->box_weight == 0 && metric_is_diagonal(metric, shard, queries))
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
    int64_t vectors = strip_width(shard) * (shard->channels + 1) + run * edge;
    int64_t bytes = vectors * VECTOR_BYTES + shard->channels * ROWS * (int64_t)sizeof(real);
    return (struct lanes_needs){run,
                                (size_t)ceil_div(bytes, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT};
}

static const real *path_values(const struct series_set *set, int64_t index,
                               const struct strip *strip)
{
    return (const real *)series_values(set, index) +
           strip->first_channel * shape_length(&set->shape, index);
}

static void gather_columns(const struct lanes_task *task, const struct strip *strip)
{
    for (int lane = 0; lane < LANES; lane++) {
        int64_t lead = strip->lead[lane], length = strip->longest - lead;
        const real *values = path_values(task->shard, task->members[lane], strip);
        for (int64_t c = 0; c < strip->channels; c++) {
            vector *out = strip->samples + c;
            for (int64_t j = strip->columns.begin; j < strip->columns.end; j++) {
                (*out)[lane] = j < lead ? PADDING : values[c * length + j - lead];
                out += strip->channels;
            }
        }
    }
}

/* Of one channel, or of one box from the channel of its low side on. */
SPECIALISED vector difference(const real *row, const vector *column, struct form form)
{
    if (!form.boxes)
        return broadcast(row[0]) - column[0];
    return greatest_or_zero(broadcast(row[0]) - column[1], column[0] - broadcast(row[ROWS]));
}

/* With many channels, `sum` holds the cell's summed squares already. */
SPECIALISED vector cell(vector best, const real *rows, const vector *column, struct form form,
                        vector sum)
{
    if (!form.fused)
        return best + sum;
    for (int64_t c = 0; c < form.fused; c += 1 + form.boxes)
        best = add_square(difference(rows + c * ROWS, column + c, form), best);
    return best;
}

SPECIALISED void sum_channels(vector sums[ROWS], const real *rows, const vector *column,
                              int64_t channels, struct form form)
{
    for (int64_t c = 0; c < channels; c += 1 + form.boxes)
        for (int r = 0; r < ROWS; r++)
            sums[r] = add_square(difference(rows + c * ROWS + r, column + c, form), sums[r]);
}

/* Advances the front over `columns`. */
SPECIALISED void advance(const struct strip *strip, struct front *front, struct range columns,
                         int64_t row, const struct lane_bands *mask, struct form form)
{
    const int64_t channels = form.fused ? form.fused : strip->channels;
    real held[FUSED_CHANNELS * ROWS] = {0}; /* a copy that the stores below cannot alias */
    for (int i = 0; i < form.fused * ROWS; i++)
        held[i] = strip->rows[i];
    const vector *column = strip->samples + (columns.begin - strip->columns.begin) * channels;
    vector *above = strip->above + (columns.begin - strip->columns.begin);
    for (int64_t j = columns.begin; j < columns.end; j++, column += channels, above++) {
        vector sums[ROWS] = {0}, up = *above, diagonal = front->corner;
        if (!form.fused)
            sum_channels(sums, strip->rows, column, channels, form);
        front->corner = up;
        for (int r = 0; r < ROWS; r++) {
            vector best = least(least(diagonal, front->left[r]), up);
            up = cell(best, held + r, column, form, sums[r]);
            if (mask) {
                whole offset = (whole)(j - row - r);
                up = choose((offset < mask->low) | (offset > mask->high), broadcast(INFINITY), up);
            }
            diagonal = front->left[r];
            front->left[r] = up;
        }
        *above = up;
    }
}

static struct lane_bands bands_for(const struct metric *metric, const struct strip *strip,
                                   int64_t query_length)
{
    struct lane_bands bands = {.any = {INT64_MAX, INT64_MIN}, .all = {INT64_MIN, INT64_MAX}};
    for (int lane = 0; lane < LANES; lane++) {
        int64_t lead = strip->lead[lane];
        struct band own = metric_band(metric, query_length, strip->longest - lead);
        own = (struct band){own.low + lead, own.high + lead};
        bands.low[lane] = (whole)own.low;
        bands.high[lane] = (whole)own.high;
        bands.any = (struct band){min64(bands.any.low, own.low), max64(bands.any.high, own.high)};
        bands.all = (struct band){max64(bands.all.low, own.low), min64(bands.all.high, own.high)};
    }
    return bands;
}

/* The cost above the top row: a path may start at or before each member's first sample. */
static inline vector top_boundary(const struct strip *strip, int64_t column)
{
    return choose((whole)column < strip->lead, broadcast(0), broadcast(INFINITY));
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

/* Sweeps the rows from `row` across the part of the strip that the band allows. */
SPECIALISED void sweep_rows(const struct strip *strip, const struct lane_bands *bands,
                            struct front *front, int64_t row, struct form form)
{
    struct range all = strip->columns;
    if (!strip->banded) {
        advance(strip, front, all, row, NULL, form);
        return;
    }
    int64_t begin = max64(all.begin, row + bands->any.low);
    int64_t end = min64(all.end, row + ROWS + bands->any.high);
    int64_t inner_begin = clamp64(row + ROWS - 1 + bands->all.low, begin, end);
    int64_t inner_end = clamp64(row + 1 + bands->all.high, inner_begin, end);
    if (begin > all.begin) {
        front->corner = strip->above[begin - all.begin - 1];
        for (int r = 0; r < ROWS; r++)
            front->left[r] = broadcast(INFINITY);
    }
    advance(strip, front, (struct range){begin, inner_begin}, row, bands, form);
    advance(strip, front, (struct range){inner_begin, inner_end}, row, NULL, form);
    advance(strip, front, (struct range){inner_end, end}, row, bands, form);
}

static inline vector least_of(const vector *costs, struct range part)
{
    vector lowest = broadcast(INFINITY);
    for (int64_t i = part.begin; i < part.end; i++)
        lowest = least(lowest, costs[i]);
    return lowest;
}

/* Takes one query down one strip. Returns the cost at the foot of its last column.
 *
 * Every path crosses the strip's last column, if its series has begun by then. In a lone strip it
 * also crosses every row. Where all of those cost more than the limit, the task is abandoned. */
SPECIALISED vector sweep_strip(const struct lanes_task *task, struct strip *strip, int64_t query,
                               vector *edge, struct form form)
{
    const real *values = path_values(task->queries, query, strip);
    const int64_t length = shape_length(&task->queries->shape, query);
    const int64_t channels = form.fused ? form.fused : strip->channels,
                  width = range_size(strip->columns);
    const struct lane_bands bands = bands_for(task->metric, strip, length);

    int64_t first = max64(0, strip->columns.begin - bands.any.high);
    int64_t row = length - ceil_div(length - first, ROWS) * ROWS;
    int64_t end = min64(length, strip->columns.end - bands.any.low);
    for (int64_t j = 0; j < width; j++)
        strip->above[j] =
            row > 0 ? broadcast(INFINITY) : top_boundary(strip, strip->columns.begin + j);

    vector corner = left_boundary(strip, &bands.any, edge, row - 1);
    vector leaving = top_boundary(strip, strip->columns.end - 1);
    const bool is_alone = width == strip->longest;
    for (int64_t group = 1; row < end; row += ROWS, group++) {
        struct front front = {.corner = corner};
        for (int r = 0; r < ROWS; r++) {
            front.left[r] = left_boundary(strip, &bands.any, edge, row + r);
            for (int64_t c = 0; c < channels; c++)
                strip->rows[c * ROWS + r] = row + r < 0 ? PADDING : values[c * length + row + r];
        }
        corner = front.left[ROWS - 1];
        sweep_rows(strip, &bands, &front, row, form);
        if (strip->columns.end < strip->longest)
            for (int r = 0; r < ROWS; r++)
                edge[(row + r) & strip->edge_mask] = front.left[r];
        if (!task->abandons)
            continue;
        leaving = least(leaving, least_of(front.left, (struct range){0, ROWS}));
        const struct range reached = {max64(0, row + bands.any.low),
                                      min64(width, row + ROWS + bands.any.high)};
        if (is_alone && group % GROUPS_BETWEEN_LOOKS == 0 &&
            !any_at_most(least_of(strip->above, reached), (real)task->limit)) {
            strip->is_abandoned = true;
            return broadcast(INFINITY);
        }
    }
    strip->is_abandoned = task->abandons && strip->columns.end < strip->longest &&
                          !any_at_most(leaving, (real)task->limit);
    return strip->above[width - 1];
}

/* Adds one strip of the diagonal to the running costs of ROWS queries from `query` on. */
SPECIALISED void sweep_diagonal(const struct lanes_task *task, const struct strip *strip,
                                int64_t query, vector *running, struct form form)
{
    const int64_t channels = form.fused ? form.fused : strip->channels;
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
            sums[r] = form.fused ? costs[r] : broadcast(0);
        for (int64_t c = 0; c < channels; c++)
            for (int r = 0; r < ROWS; r++)
                sums[r] =
                    add_square(broadcast(values[r][c * strip->longest + j]) - column[c], sums[r]);
        for (int r = 0; r < ROWS; r++)
            costs[r] = form.fused ? sums[r] : costs[r] + sums[r];
    }
    for (int r = 0; r < count; r++)
        running[r] = costs[r];
}

static void add_costs(const struct lanes_task *task, int64_t path, vector costs, double *totals)
{
    if (task->metric->box_weight > 0) /* less what squares that underflow may have gained */
        costs = greatest_or_zero(costs * (real)task->metric->box_weight - SMALLEST, broadcast(0));
    for (int lane = 0; lane < LANES; lane++) {
        const real cost = task->metric->sum_roots ? sqrt(costs[lane]) : costs[lane];
        totals[lane] = path > 0 ? (real)totals[lane] + cost : cost;
    }
}

SPECIALISED void run_with(const struct lanes_task *task, const struct shape *shard, int64_t path,
                          struct form form)
{
    const struct shape *queries = &task->queries->shape;
    const int64_t width = strip_width(shard), edge = edge_size(task->metric, shard, queries);
    const bool diagonal = !form.boxes && metric_is_diagonal(task->metric, shard, queries);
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
        strip.lead[lane] = (whole)(strip.longest - shape_length(shard, task->members[lane]));

    for (int64_t begin = 0; begin < strip.longest && !strip.is_abandoned; begin += width) {
        strip.columns = range_from(begin, width, strip.longest);
        gather_columns(task, &strip);
        for (int64_t i = 0; i < range_size(task->run); i++) {
            int64_t query = task->run.begin + i;
            if (diagonal && i % ROWS == 0)
                sweep_diagonal(task, &strip, query, edges + i, form);
            vector costs = diagonal
                               ? edges[i]
                               : sweep_strip(task, &strip, query, edges + i * edge + ROWS, form);
            if (strip.columns.end == strip.longest || strip.is_abandoned)
                add_costs(task, path, strip.is_abandoned ? broadcast(INFINITY) : costs,
                          task->costs + i * task->cost_stride);
        }
    }
}

static void run(const struct lanes_task *task)
{
    _Static_assert(FUSED_CHANNELS == 4, "one case for each form.fused channel count");
    const struct shape shard = path_shape(task->metric, &task->shard->shape);
    for (int64_t path = 0; path < task->shard->shape.channels / shard.channels; path++) {
        if (task->metric->box_weight > 0 && shard.channels == 2)
            run_with(task, &shard, path, (struct form){2, true});
        else if (task->metric->box_weight > 0)
            run_with(task, &shard, path, (struct form){0, true});
        else if (shard.channels == 1)
            run_with(task, &shard, path, (struct form){1, false});
        else if (shard.channels == 2)
            run_with(task, &shard, path, (struct form){2, false});
        else if (shard.channels == 3)
            run_with(task, &shard, path, (struct form){3, false});
        else if (shard.channels == 4)
            run_with(task, &shard, path, (struct form){4, false});
        else
            run_with(task, &shard, path, (struct form){0, false});
    }
}

const struct lanes_kernel KERNEL_NAME = {LANES, needs, run};
