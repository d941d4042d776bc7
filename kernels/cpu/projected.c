/* DTW over the projections of core/projection.h, one training series in each lane. A cell is
 * |a|^2 + |b|^2 - 2 a.b, which is exact in 32-bit integers and takes half the instructions of
 * floating point for each channel.
 *
 * The cost matrix is swept in strips of columns that stay in cache, ROWS rows at a time. A strip
 * visits only the rows that a path within the limit can reach. All lanes share one band, which
 * holds each lane's own and is ragged by up to ROWS - 1 cells; that can only lower a cost. */
#include "core/projection.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/vector.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { ROWS = 4, STRIP_BYTES = 24 << 10, LONGEST_RUN = 64 };

/* A word for each lane. AVX-512F cannot multiply 16-bit integers, so that is done in parts, unless
 * the processor also has VNNI. */
#if VECTOR_BYTES == 64 && LANES_BITS == 32
#define PART_BYTES 32
#else
#define PART_BYTES (VECTOR_BYTES * 32 / LANES_BITS)
#endif
typedef int32_t words __attribute__((vector_size(LANES * 4), may_alias));
typedef int32_t part __attribute__((vector_size(PART_BYTES), may_alias));
typedef int16_t halves __attribute__((vector_size(LANES * 4)));
enum { PARTS = sizeof(words) / sizeof(part) };

struct strip {
    struct range columns;
    int64_t words;        /* in a sample */
    vector *above;        /* [column]: costs of the row above */
    vector *edge;         /* [row & edge_mask]: costs of the last column, for the next strip */
    int64_t edge_mask;    /* -1, unless a narrow band makes the edge a ring buffer */
    words *samples;       /* [column][word], with the coordinates times -2 */
    words (*cells)[ROWS]; /* [column]: of the rows in flight */
};

/* An even width, since cells are summed two columns at a time. */
static int64_t strip_width(const struct shape *shard)
{
    const int64_t column_bytes =
        (shard->channels + ROWS) * (int64_t)sizeof(words) + (int64_t)sizeof(vector);
    return round_up(even_piece(shard->max_length, STRIP_BYTES / column_bytes), 2);
}

/* Holds the band of every pair of such series. */
static struct band widest_band(const struct metric *metric, struct range rows, struct range columns)
{
    return (struct band){metric_band(metric, rows.end, columns.begin).low,
                         metric_band(metric, rows.begin, columns.end).high};
}

/* A power of two, or the longest query's length if the edge holds every row. */
static int64_t edge_size(const struct metric *metric, const struct shape *shard,
                         const struct shape *queries)
{
    const struct band band =
        widest_band(metric, (struct range){queries->min_length, queries->max_length},
                    (struct range){shard->min_length, shard->max_length});
    int64_t size = ROWS;
    while (size < band.high - band.low + strip_width(shard) + (int64_t)4 * ROWS)
        size *= 2;
    return min64(size, queries->max_length);
}

static struct lanes_needs needs(const struct metric *metric, const struct shape *shard,
                                const struct shape *queries)
{
    const int64_t width = strip_width(shard);
    const int64_t bytes = (width + edge_size(metric, shard, queries)) * (int64_t)sizeof(vector) +
                          width * (shard->channels + ROWS) * (int64_t)sizeof(words);
    return (struct lanes_needs){width >= shard->max_length ? LONGEST_RUN : 1,
                                (size_t)round_up(bytes, SCRATCH_ALIGNMENT)};
}

/* Adds to each word of `sum` the products of the two 16-bit halves of `a` and `b`. */
static inline part add_products(part sum, part a, part b)
{
#if PART_BYTES == 32
    return sum + (part)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif PART_BYTES == 16 && defined(__SSE2__)
    return sum + (part)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)
        sum[i] += (int16_t)a[i] * (int16_t)b[i] + (a[i] >> 16) * (b[i] >> 16);
    return sum;
#endif
}

/* Past its end, a member repeats its last sample. */
static void gather_columns(const struct lanes_task *task, const struct strip *strip)
{
    const int64_t width = round_up(range_size(strip->columns), 2);
    for (int lane = 0; lane < LANES; lane++) {
        const int32_t *values = series_values(task->shard, task->members[lane]);
        const int64_t last = shape_length(&task->shard->shape, task->members[lane]) - 1;
        int32_t *out = (int32_t *)strip->samples + lane;
        for (int64_t j = 0; j < width; j++) {
            const int32_t *sample = values + min64(strip->columns.begin + j, last) * strip->words;
            for (int64_t w = 0; w < strip->words; w++, out += LANES)
                *out = sample[w];
        }
    }
    for (words *sample = strip->samples; sample < strip->samples + width * strip->words;
         sample += strip->words)
        for (int64_t w = 1; w < strip->words; w++)
            sample[w] = (words)((halves)sample[w] * -2);
}

/* Defines a function that fills strip->cells in `columns`, which count from the strip's first, for
 * the query's samples `rows`. It takes `words` as `pieces` vectors of type `piece`. It is not
 * inlined, because inside the sweep it would not get the registers that it needs. */
#define DEFINE_SUM_CELLS(name, piece, pieces, add_products)                                        \
    __attribute__((noinline)) static void name(const struct strip *strip, struct range columns,    \
                                               const int32_t *const rows[ROWS])                    \
    {                                                                                              \
        const int64_t count = strip->words;                                                        \
        for (int64_t j = columns.begin / 2 * 2; j < columns.end; j += 2) {                         \
            for (int p = 0; p < (pieces); p++) {                                                   \
                const piece *const pair[] = {(const piece *)(strip->samples + j * count) + p,      \
                                             (const piece *)(strip->samples + (j + 1) * count) +   \
                                                 p};                                               \
                piece sums[2 * ROWS];                                                              \
                for (int i = 0; i < 2 * ROWS; i++)                                                 \
                    sums[i] = pair[i % 2][0] + rows[i / 2][0];                                     \
                for (int64_t w = 1; w < count; w++)                                                \
                    for (int i = 0; i < 2 * ROWS; i++)                                             \
                        sums[i] = add_products(sums[i], pair[i % 2][w * (pieces)],                 \
                                               rows[i / 2][w] + (piece){0});                       \
                for (int i = 0; i < 2 * ROWS; i++)                                                 \
                    ((piece *)&strip->cells[j + i % 2][i / 2])[p] = sums[i];                       \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_SUM_CELLS(sum_cells_in_parts, part, PARTS, add_products)

#if VECTOR_BYTES == 64 && LANES_BITS == 32
#define WITH_VNNI __attribute__((target("avx512vnni")))

WITH_VNNI static inline words add_products_vnni(words sum, words a, words b)
{
    return (words)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

WITH_VNNI
DEFINE_SUM_CELLS(sum_cells_vnni, words, 1, add_products_vnni)
#endif

static inline void sum_cells(const struct strip *strip, struct range columns,
                             const int32_t *const rows[ROWS])
{
#ifdef WITH_VNNI
    if (__builtin_cpu_supports("avx512vnni")) {
        sum_cells_vnni(strip, columns, rows);
        return;
    }
#endif
    sum_cells_in_parts(strip, columns, rows);
}

/* Takes `height` rows across `columns`. `left` holds their costs just left of those, and `corner`
 * that of the row above. Returns the least cost in the last of the rows. */
SPECIALISED vector advance(const struct strip *strip, struct range columns, int64_t height,
                           vector corner, vector left[ROWS])
{
    vector *above = strip->above, lowest = broadcast(INFINITY);
    words(*cells)[ROWS] = strip->cells;
    for (int64_t j = columns.begin; j < columns.end; j++) {
        vector up = above[j], diagonal = corner;
        corner = up;
        for (int r = 0; r < ROWS && r < height; r++) {
            up = least_of_three(left[r], up, diagonal) +
                 __builtin_convertvector(cells[j][r], vector);
            diagonal = left[r];
            left[r] = up;
        }
        above[j] = up;
        lowest = least(lowest, up);
    }
    return lowest;
}

struct query {
    const int32_t *values;
    int64_t length;
    struct band band;
    vector limit;      /* finite */
    struct range live; /* the rows of the edge that may be within the limit */
};

/* Takes a query down one strip. Returns whether strip->above then holds its last row. */
static bool sweep_strip(const struct strip *strip, struct query *query)
{
    const int64_t first = strip->columns.begin, width = range_size(strip->columns);
    const int64_t end = min64(query->length, strip->columns.end - query->band.low);
    const struct range live = query->live;
    const vector infinite = broadcast(INFINITY);
    for (int64_t j = 0; j < width; j++)
        strip->above[j] = infinite;
    vector edge_corner = first == 0 ? broadcast(0) : infinite;
    query->live = (struct range){0};
    for (int64_t row = live.begin; row < end; row += ROWS) {
        const int64_t height = min64(ROWS, query->length - row);
        const struct range columns = {max64(row + query->band.low - first, 0),
                                      min64(row + ROWS + query->band.high - first, width)};
        const vector corner = columns.begin > 0 ? strip->above[columns.begin - 1] : edge_corner;
        const int32_t *rows[ROWS];
        vector left[ROWS];
        for (int r = 0; r < ROWS; r++) {
            rows[r] = query->values + min64(row + r, query->length - 1) * strip->words;
            left[r] = row + r < live.end && columns.begin == 0
                          ? strip->edge[(row + r) & strip->edge_mask]
                          : infinite;
        }
        edge_corner = left[ROWS - 1];
        sum_cells(strip, columns, rows);
        const vector lowest = height == ROWS ? advance(strip, columns, ROWS, corner, left)
                                             : advance(strip, columns, height, corner, left);
        vector lowest_edge = infinite;
        for (int r = 0; r < ROWS && r < height && columns.end == width; r++) {
            strip->edge[(row + r) & strip->edge_mask] = left[r];
            lowest_edge = least(lowest_edge, left[r]);
        }
        if (any_at_most(lowest_edge, query->limit))
            query->live = (struct range){query->live.end ? query->live.begin : row, row + height};
        if (row + height == query->length)
            return true;
        if (row + ROWS > live.end && !any_at_most(lowest, query->limit))
            break;
    }
    return false;
}

static void run(const struct lanes_task *task)
{
    const struct shape *shard = &task->shard->shape, *queries = &task->queries->shape;
    const int64_t width = strip_width(shard), edge = edge_size(task->metric, shard, queries);
    const struct range lengths = {shape_length(shard, task->members[0]),
                                  shape_length(shard, task->members[LANES - 1])};
    const double above_any_cost = 1e30;
    struct strip strip = {.words = shard->channels,
                          .above = task->scratch,
                          .edge_mask = edge < queries->max_length ? edge - 1 : -1};
    strip.edge = strip.above + width;
    strip.samples = (words *)(strip.edge + edge);
    strip.cells = (words(*)[ROWS])(strip.samples + width * strip.words);
    for (int64_t i = 0; i < range_size(task->run); i++) {
        const int64_t length = shape_length(queries, task->run.begin + i);
        struct query query = {series_values(task->queries, task->run.begin + i), length,
                              widest_band(task->metric, (struct range){length, length}, lengths),
                              .limit = broadcast((real)fmin(task->abandons ? task->limit : INFINITY,
                                                            above_any_cost))};
        double *costs = task->costs + i * task->cost_stride;
        for (int lane = 0; lane < LANES; lane++)
            costs[lane] = INFINITY;
        for (int64_t first = 0; first < lengths.end && (first == 0 || query.live.end > 0);
             first += width) {
            strip.columns = range_from(first, width, lengths.end);
            if (i == 0 || lengths.end > width)
                gather_columns(task, &strip);
            const bool is_at_foot = sweep_strip(&strip, &query);
            for (int lane = 0; lane < LANES && is_at_foot; lane++) {
                const int64_t last = shape_length(shard, task->members[lane]) - 1;
                if (last >= first && last < strip.columns.end)
                    costs[lane] = strip.above[last - first][lane];
            }
        }
    }
}

const struct lanes_kernel KERNEL_NAME = {LANES, needs, run};
