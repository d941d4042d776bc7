/* Each lane takes consecutive columns of a strip. In a step it advances ROWS rows across them, as
 * lanes.c does, and then hands those rows and their last costs to the next lane. So lane l is
 * l * ROWS rows behind lane 0. Both series are padded at the front (see PADDING_F32), where rows
 * and columns have negative numbers, so that the last lane ends in the last cell. */
#include "kernels/cpu/wavefront.h"

#include <time.h>

#include "kernels/cpu/strip.h"

enum {
    STRIP_BYTES = 16 << 10, /* half of a first-level cache */
    NARROWEST_LANE = 16,    /* columns */
    LAG = (LANES - 1) * ROWS,
    /* A strip tells the next of its progress after this many rows. */
    REPORTED_ROWS = 256,
    /* With fewer rows in a strip, threads would mostly wait for each other. */
    FEWEST_SHARED_ROWS = 4 * REPORTED_ROWS,
};

static size_t aligned_bytes(int64_t bytes)
{
    return (size_t)round_up(bytes, SCRATCH_ALIGNMENT);
}

/* The most diagonals that the band of any pair holds. */
static int64_t widest_band(const struct metric *metric, const struct shape *shard,
                           const struct shape *queries)
{
    const struct band wide = metric_band(metric, queries->min_length, shard->max_length),
                      tall = metric_band(metric, queries->max_length, shard->min_length);
    return max64(wide.high - wide.low, tall.high - tall.low) + 1;
}

static struct wavefront_plan make_plan(const struct metric *metric, const struct shape *shard,
                                       const struct shape *queries, int threads)
{
    /* The work of handing rows to the next lane, in columns. */
    const double handover = 4;
    const int64_t channels = shard->channels / metric_paths(metric, shard->channels);
    const int64_t band = widest_band(metric, shard, queries);
    const int64_t height = min64(band, queries->max_length);
    const bool is_banded = metric_is_banded(metric, shard, queries);

    /* A wide strip has few handovers, but under a band it computes more cells outside it. */
    int64_t width = STRIP_BYTES / ((channels + 1) * VECTOR_BYTES);
    if (is_banded)
        width = min64(width, (int64_t)sqrt(handover * (double)band / LANES));
    if (threads > 1 && height >= FEWEST_SHARED_ROWS)
        width = min64(width, min64(band, shard->max_length) / ((int64_t)threads * 4 * LANES));
    width = even_piece(ceil_div(shard->max_length, LANES), max64(width, NARROWEST_LANE));

    struct wavefront_plan plan = {width, width * LANES, ceil_div(shard->max_length, width * LANES),
                                  .edge_rows = ROWS};
    /* Rows that are further apart than this are never in use together, so the edge is a ring. */
    while (plan.edge_rows < band + plan.strip_width + 4 * (int64_t)ROWS)
        plan.edge_rows *= 2;
    plan.edge_mask = plan.edge_rows - 1;
    plan.edge_rows = min64(plan.edge_rows, queries->max_length);
    plan.edge_bytes = aligned_bytes(plan.edge_rows * (int64_t)sizeof(real));
    plan.scratch_bytes = aligned_bytes((width * (channels + 1) + channels * ROWS) * VECTOR_BYTES);

    const double rows = (double)(min64(band + plan.strip_width, queries->max_length) + LAG);
    const double columns = shape_mean_length(shard);
    const double padding = shard->starts ? (double)plan.strip_width / 2
                                         : (double)(plan.strips * plan.strip_width) - columns;
    plan.overhead =
        (1 + handover / (double)width) * rows / (double)height * (columns + padding) / columns;
    const int64_t spacing = REPORTED_ROWS + LAG + (is_banded ? plan.strip_width : 0);
    plan.threads = height < FEWEST_SHARED_ROWS ? 1 : clamp64(height / spacing, 1, plan.strips);
    return plan;
}

/* Moves each value to the next lane, and puts `first` in lane 0. */
static inline vector shift_in(real first, vector values)
{
#if VECTOR_BYTES == 64
    return (vector)_mm512_alignr_epi32((__m512i)values, (__m512i)broadcast(first),
                                       16 - sizeof(real) / 4);
#elif VECTOR_BYTES == 32
    const __m256i lower =
        _mm256_permute2x128_si256((__m256i)broadcast(first), (__m256i)values, 0x20);
    return (vector)_mm256_alignr_epi8((__m256i)values, lower, 16 - sizeof(real));
#else
    vector shifted = broadcast(first);
    for (int lane = 1; lane < LANES; lane++)
        shifted[lane] = values[lane - 1];
    return shifted;
#endif
}

/* One strip of a pair. `strip.columns` are those of lane 0. */
struct sweep {
    const struct wavefront_task *task;
    struct strip strip;
    int64_t number, length; /* of the strip; of the query */
    struct band band;
    struct range rows;  /* that the band allows in this strip, widened to whole steps */
    int64_t rows_known; /* of the edge to the left */
};

/* The cost above the top row: a path may start at or before the member's first sample. */
static inline real above_top(int64_t column)
{
    return column < 0 ? 0 : INFINITY;
}

/* Gathers the strip's samples, and sets the costs and rows that precede its first step. */
static void start_strip(const struct sweep *self, struct front *front)
{
    const struct strip *strip = &self->strip;
    const real *values = path_values(self->task->shard, self->task->member, strip);
    const int64_t width = range_size(strip->columns), channels = strip->channels;
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t first = strip->columns.begin + lane * width;
        for (int64_t c = 0; c < channels; c++)
            for (int64_t j = 0; j < width; j++)
                strip->samples[j * channels + c][lane] =
                    first + j < 0 ? PADDING : values[c * strip->longest + first + j];
        for (int64_t j = 0; j < width; j++)
            strip->above[j][lane] = above_top(first + j);
    }
    for (int64_t i = 0; i < channels * ROWS; i++)
        ((vector *)strip->rows)[i] = broadcast(PADDING);
    for (int r = 0; r < ROWS; r++)
        front->left[r] = strip->above[width - 1];
}

/* Waits until the strip to the left has written its edge above row `end`. It sleeps, since the
 * thread that it waits for may need this core. */
static inline void await_rows(struct sweep *self, int64_t end)
{
    const struct timespec pause = {.tv_nsec = 20000};
    while (self->rows_known < end) {
        self->rows_known =
            atomic_load_explicit(&self->task->progress[self->number - 1], memory_order_acquire);
        if (self->rows_known < end)
            nanosleep(&pause, NULL);
    }
}

static inline void report_rows(const struct sweep *self, int64_t end)
{
    if (self->task->progress)
        atomic_store_explicit(&self->task->progress[self->number], end, memory_order_release);
}

/* The rows that the band allows in the column to the left of the strip. */
static inline struct range edge_rows(const struct sweep *self)
{
    const int64_t column = self->strip.columns.begin - 1;
    return column < 0 ? (struct range){0, 0}
                      : (struct range){max64(0, column - self->band.high),
                                       min64(self->length, column - self->band.low + 1)};
}

/* The cost just left of the strip. `written` is edge_rows. */
static inline real left_of(const struct sweep *self, struct range written, int64_t row)
{
    if (range_holds(written, row))
        return ((const real *)self->task->edge)[row & self->task->plan->edge_mask];
    return row < 0 ? above_top(self->strip.columns.begin - 1) : INFINITY;
}

/* Returns the cost at the foot of the strip's last column. */
SPECIALISED real sweep_strip(struct sweep *self, struct form form)
{
    const struct strip *strip = &self->strip;
    const real *values = path_values(self->task->queries, self->task->query, strip);
    const int64_t channels = form.fused ? form.fused : strip->channels, length = self->length;
    const int64_t skew = range_size(strip->columns) + ROWS; /* diagonals from lane to lane */
    const int64_t edge_mask = self->task->plan->edge_mask;
    const struct range written = edge_rows(self);
    const struct lane_bands bands = {(lane_int)self->band.low - lane_numbers() * (lane_int)skew,
                                     (lane_int)self->band.high - lane_numbers() * (lane_int)skew,
                                     .all = {self->band.low, self->band.high - (LANES - 1) * skew}};
    vector *rows = (vector *)strip->rows;
    real *edge = self->task->edge;
    struct front front;
    start_strip(self, &front);
    await_rows(self, self->rows.begin);
    vector corner = shift_in(left_of(self, written, self->rows.begin - 1), front.left[0]);
    for (int64_t row = self->rows.begin; row < self->rows.end + LAG; row += ROWS) {
        await_rows(self, row + ROWS);
        for (int r = 0; r < ROWS; r++) {
            const bool is_sample = range_holds((struct range){0, length}, row + r);
            front.left[r] = shift_in(left_of(self, written, row + r), front.left[r]);
            for (int64_t c = 0; c < channels; c++)
                rows[c * ROWS + r] = shift_in(is_sample ? values[c * length + row + r] : PADDING,
                                              rows[c * ROWS + r]);
        }
        front.corner = corner;
        corner = front.left[ROWS - 1];
        if (strip->columns.begin - (row + ROWS - 1) >= bands.all.low &&
            strip->columns.end - 1 - row <= bands.all.high)
            advance(strip, &front, strip->columns, row, NULL, form);
        else
            advance(strip, &front, strip->columns, row, &bands, form);
        for (int r = 0; r < ROWS; r++)
            if (row - LAG + r >= max64(0, self->rows.begin))
                edge[(row - LAG + r) & edge_mask] = front.left[r][LANES - 1];
        if ((row & (REPORTED_ROWS - 1)) < ROWS)
            report_rows(self, row - LAG + ROWS);
    }
    report_rows(self, INT64_MAX);
    return front.left[ROWS - 1][LANES - 1];
}

#define DEFINE_SWEEP(name, fused)                                                                  \
    __attribute__((noinline)) static real name(struct sweep *self)                                 \
    {                                                                                              \
        return sweep_strip(self, (struct form){fused, false, .has_lane_rows = true});              \
    }
FOR_EACH_FORM(DEFINE_SWEEP)

static void run(const struct wavefront_task *task)
{
    static real (*const sweeps[1 + FUSED_CHANNELS])(struct sweep *) = {ALL_FORMS};
    const struct wavefront_plan *plan = task->plan;
    const struct shape *shard = &task->shard->shape;
    const int64_t channels = shard->channels / metric_paths(task->metric, shard->channels);
    const int64_t columns = shape_length(shard, task->member),
                  length = shape_length(&task->queries->shape, task->query),
                  strips = ceil_div(columns, plan->strip_width);
    struct sweep self = {task,
                         {.first_channel = task->path * channels,
                          .channels = channels,
                          .samples = task->scratch,
                          .longest = columns},
                         .length = length,
                         .band = metric_band(task->metric, length, columns)};
    self.strip.above = self.strip.samples + plan->lane_width * channels;
    self.strip.rows = (real *)(self.strip.above + plan->lane_width);
    struct stop_poll poll = {.flag = task->stop};
    for (self.number = task->strips.begin; self.number < min64(task->strips.end, strips);
         self.number++) {
        const int64_t begin = columns - (strips - self.number) * plan->strip_width;
        const int64_t first = max64(0, begin - self.band.high),
                      end = min64(length, begin + plan->strip_width - self.band.low);
        self.strip.columns = (struct range){begin, begin + plan->lane_width};
        self.rows = (struct range){length - round_up(length - first, ROWS),
                                   length - (length - end) / ROWS * ROWS};
        self.rows_known = task->progress && self.number > 0 ? 0 : INT64_MAX;
        const real cost = sweeps[channels <= FUSED_CHANNELS ? channels : 0](&self);
        if (self.number == strips - 1)
            *task->cost = add_path(task->metric, task->path, task->cost, cost);
        if (stop_poll_after(&poll, range_size(self.rows) * plan->lane_width * channels))
            return;
    }
}

const struct wavefront_kernel KERNEL_NAME = {make_plan, run};
