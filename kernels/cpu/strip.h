/* strip.h - a strip of columns in lanes.c or wavefront.c, and how a few rows advance across it. */
#ifndef KERNELS_CPU_STRIP_H
#define KERNELS_CPU_STRIP_H
#include <stdbool.h>

#include "kernels/cpu/lanes_task.h"
#include "kernels/cpu/vector.h"
#include "kernels/metrics/dtw.h"

enum { ROWS = 4, SUMMED_COLUMNS = 16 };

struct strip {
    struct range columns;            /* 0 is the first sample of the longest member */
    int64_t first_channel, channels; /* those that share this path */
    vector *samples;                 /* [column][channel] */
    vector *above;                   /* [column]: costs of the row above */
    real *rows;                      /* [channel][ROWS]: the query samples in flight */
    integers lead;                   /* columns of padding before each member */
    int64_t longest;                 /* the length of the longest member */
    int64_t edge_mask;               /* row & edge_mask is the row's index in the edge buffer */
    bool banded;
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

/* The constants that one inlined copy of the kernel is specialised for. */
struct form {
    int fused;          /* the channel count in the fused form of the cell; 0 for the summed form */
    bool boxes;         /* the series are those of core/boxes.h */
    bool has_lane_rows; /* each lane has rows of its own, so that strip.rows holds vectors */
};

/* Each form of a kernel is a function of its own. Compile time grows faster than a function's
 * size, so all forms inlined into one would take twice as long. DEFINE(function, fused) writes
 * one, and ALL_FORMS fills a table of them, indexed by `fused`. */
_Static_assert(FUSED_CHANNELS == 4, "one function for each number of fused channels");
#define FOR_EACH_FORM(DEFINE)                                                                      \
    DEFINE(run_many, 0) DEFINE(run_1, 1) DEFINE(run_2, 2) DEFINE(run_3, 3) DEFINE(run_4, 4)
#define ALL_FORMS run_many, run_1, run_2, run_3, run_4

/* The numbers that one sample of a row takes in strip.rows. */
SPECIALISED int64_t row_step(struct form form)
{
    return form.has_lane_rows ? LANES : 1;
}

static inline const real *path_values(const struct series_set *set, int64_t index,
                                      const struct strip *strip)
{
    return (const real *)series_values(set, index) +
           strip->first_channel * shape_length(&set->shape, index);
}

/* Copies the members' samples in `part` of the strip's columns into strip->samples, one member to a
 * lane. */
static inline void gather_columns(const struct lanes_task *task, const struct strip *strip,
                                  struct range part)
{
    const int64_t channels = strip->channels;
    const real *values[LANES];
    int64_t lengths[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        values[lane] = path_values(task->shard, task->members[lane], strip);
        lengths[lane] = strip->longest - strip->lead[lane];
    }
    for (int64_t c = 0; c < channels; c++) {
        vector *out = strip->samples + (part.begin - strip->columns.begin) * channels + c;
        int64_t j = part.begin;
        for (; strip->lead[0] == 0 && j + TRANSPOSED <= part.end;
             j += TRANSPOSED, out += TRANSPOSED * channels)
            transpose(values, c * strip->longest + j, out, channels);
        for (; j < part.end; j++, out += channels)
            for (int lane = 0; lane < LANES; lane++)
                (*out)[lane] = j < strip->lead[lane]
                                   ? PADDING
                                   : values[lane][(c + 1) * lengths[lane] + j - strip->longest];
    }
}

/* Adds one channel of a cell to `sum`. A box takes two channels: its low side, then its high. */
SPECIALISED vector add_channel(const real *row, const vector *column, vector sum, struct form form)
{
    if (!form.boxes)
        return dtw_add_channel(form.has_lane_rows ? *(const vector *)row : broadcast(row[0]),
                               column[0], sum);
    return add_square(dtw_box_gap(broadcast(row[0]), broadcast(row[ROWS]), column[0], column[1]),
                      sum);
}

/* In the summed form, `sum` already holds the cell's sum over the channels. */
SPECIALISED vector cell(vector best, const real *rows, const vector *column, struct form form,
                        vector sum)
{
    if (!form.fused)
        return dtw_add_sum(best, sum);
    for (int64_t c = 0; c < form.fused; c += 1 + form.boxes)
        best = add_channel(rows + c * ROWS * row_step(form), column + c, best, form);
    return best;
}

/* Sums the cells of `count` columns over the channels. It takes two columns at a time, which halves
 * the loads of rows, so `sums` has room for an even count. */
SPECIALISED void sum_with(vector (*sums)[ROWS], const struct strip *strip, const vector *column,
                          int64_t count, struct form form)
{
    const int64_t channels = strip->channels;
    const real *rows = strip->rows;
    for (int64_t j = 0; j < count; j += 2, column += 2 * channels) {
        const vector *const pair[] = {column, j + 1 < count ? column + channels : column};
        vector own[2][ROWS] = {0};
        for (int64_t c = 0; c < channels; c += 1 + form.boxes)
            for (int i = 0; i < 2 * ROWS; i++)
                own[i % 2][i / 2] = add_channel(rows + (c * ROWS + i / 2) * row_step(form),
                                                pair[i % 2] + c, own[i % 2][i / 2], form);
        for (int i = 0; i < 2 * ROWS; i++)
            sums[j + i % 2][i / 2] = own[i % 2][i / 2];
    }
}

/* Not inlined, because inside the sweep it would not get the registers that it needs. */
__attribute__((noinline)) static void sum_channels(vector (*sums)[ROWS], const struct strip *strip,
                                                   const vector *column, int64_t count,
                                                   struct form form)
{
    if (form.boxes)
        sum_with(sums, strip, column, count, (struct form){0, true, false});
    else
        sum_with(sums, strip, column, count, (struct form){0, false, form.has_lane_rows});
}

/* Computes one column of the rows in flight. With a `mask`, cells outside the band become infinite;
 * `offset` is then the column's number minus the first row's. */
SPECIALISED void advance_column(struct front *front, vector *above, const real *rows,
                                const vector *column, const vector *sums,
                                const struct lane_bands *mask, int64_t offset, struct form form)
{
    vector up = *above, diagonal = front->corner;
    front->corner = up;
    for (int r = 0; r < ROWS; r++) {
        vector best = dtw_best(front->left[r], up, diagonal);
        up = cell(best, rows + r * row_step(form), column, form, form.fused ? best : sums[r]);
        if (mask) {
            lane_int own = (lane_int)(offset - r);
            up = choose((own < mask->low) | (own > mask->high), broadcast(INFINITY), up);
        }
        diagonal = front->left[r];
        front->left[r] = up;
    }
    *above = up;
}

/* Advances the front over `columns`. */
SPECIALISED void advance(const struct strip *strip, struct front *front, struct range columns,
                         int64_t row, const struct lane_bands *mask, struct form form)
{
    const int64_t channels = form.fused ? form.fused : strip->channels;
    /* A copy of the rows that the stores below cannot alias. */
    real held[FUSED_CHANNELS * ROWS] = {0};
    vector held_vectors[FUSED_CHANNELS * ROWS];
    for (int i = 0; i < form.fused * ROWS; i++) {
        if (form.has_lane_rows)
            held_vectors[i] = ((const vector *)strip->rows)[i];
        else
            held[i] = strip->rows[i];
    }
    const vector *column = strip->samples + (columns.begin - strip->columns.begin) * channels;
    vector *above = strip->above + (columns.begin - strip->columns.begin);
    vector sums[SUMMED_COLUMNS][ROWS];
    for (int64_t first = columns.begin; first < columns.end;) {
        const int64_t count = min64(form.fused ? MAX_LENGTH : SUMMED_COLUMNS, columns.end - first);
        if (!form.fused)
            sum_channels(sums, strip, column, count, form);
        struct front own = *front; /* stays in registers, since no call comes between */
        for (int64_t j = 0; j < count; j++, column += channels, above++)
            advance_column(&own, above, form.has_lane_rows ? (const real *)held_vectors : held,
                           column, form.fused ? NULL : sums[j], mask, first + j - row, form);
        *front = own;
        first += count;
    }
}

static inline struct lane_bands bands_for(const struct metric *metric, const struct strip *strip,
                                          int64_t query_length)
{
    struct lane_bands bands = {.any = {INT64_MAX, INT64_MIN}, .all = {INT64_MIN, INT64_MAX}};
    for (int lane = 0; lane < LANES; lane++) {
        int64_t lead = strip->lead[lane];
        struct band own = metric_band(metric, query_length, strip->longest - lead);
        own = (struct band){own.low + lead, own.high + lead};
        bands.low[lane] = (lane_int)own.low;
        bands.high[lane] = (lane_int)own.high;
        bands.any = (struct band){min64(bands.any.low, own.low), max64(bands.any.high, own.high)};
        bands.all = (struct band){max64(bands.all.low, own.low), min64(bands.all.high, own.high)};
    }
    return bands;
}

/* The cost above the top row: a path may start at or before each member's first sample. */
static inline vector top_boundary(const struct strip *strip, int64_t column)
{
    return choose((lane_int)column < strip->lead, broadcast(0), broadcast(INFINITY));
}

/* Returns the part of `columns` that the band allows the rows from `row`, and moves the front to
 * it. */
static inline struct range enter_band(const struct strip *strip, const struct lane_bands *bands,
                                      struct front *front, int64_t row, struct range columns)
{
    columns = (struct range){max64(columns.begin, row + bands->any.low),
                             min64(columns.end, row + ROWS + bands->any.high)};
    if (columns.begin > strip->columns.begin) {
        front->corner = strip->above[columns.begin - strip->columns.begin - 1];
        for (int r = 0; r < ROWS; r++)
            front->left[r] = broadcast(INFINITY);
    }
    return columns;
}

/* Advances the front over `part`, masking only the columns at the band's edges. */
SPECIALISED void advance_within(const struct strip *strip, const struct lane_bands *bands,
                                struct front *front, int64_t row, struct range part,
                                struct form form)
{
    if (!strip->banded) {
        advance(strip, front, part, row, NULL, form);
        return;
    }
    int64_t inner_begin = clamp64(row + ROWS - 1 + bands->all.low, part.begin, part.end);
    int64_t inner_end = clamp64(row + 1 + bands->all.high, inner_begin, part.end);
    advance(strip, front, (struct range){part.begin, inner_begin}, row, bands, form);
    advance(strip, front, (struct range){inner_begin, inner_end}, row, NULL, form);
    advance(strip, front, (struct range){inner_end, part.end}, row, bands, form);
}

SPECIALISED void take_rows(const struct strip *strip, const real *values, int64_t length,
                           int64_t row, struct form form)
{
    for (int r = 0; r < ROWS; r++)
        for (int64_t c = 0; c < (form.fused ? form.fused : strip->channels); c++)
            strip->rows[c * ROWS + r] = row + r < 0 ? PADDING : values[c * length + row + r];
}

#endif
