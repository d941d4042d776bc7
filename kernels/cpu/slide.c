/* With free ends, the cost matrix is swept one anti-diagonal at a time, with the query reversed.
 * Under either kind of steps a cell then depends only on earlier diagonals, and a vector's samples
 * are neighbours in both series. For bounds, the lanes are neighbouring windows. */
#include "kernels/cpu/slide.h"

#include <float.h>
#include <string.h>

#include "kernels/metrics/dtw.h"

enum { DIAGONALS = 4, POINTS_PER_CHECK = 8 };

static inline vector load(const real *address)
{
    vector loaded;
    memcpy(&loaded, address, sizeof loaded);
    return loaded;
}

/* Slot r is row `rows` - 1 - r. Slots below the query's last row are never used, and the one past
 * the end stands for a row of zeros above the first. */
struct diagonal {
    real *costs;
    lane_int *starts;
};

struct cost_matrix {
    int64_t rows, columns, channels;
    real *query, *subject;              /* [channel][rows]; [channel][columns] */
    struct diagonal earlier[DIAGONALS]; /* by age; 0 is being computed */
    real stay, skip;
};

struct cells {
    vector costs;
    integers starts;
};

static struct cost_matrix matrix_sizes(const struct slide_task *task)
{
    const int64_t rows = ceil_div(slide_length(task), LANES) * LANES;
    return (struct cost_matrix){rows, task->stretch->positions.end - task->stretch->from + 2 * rows,
                                task->scanner->signal->channels,
                                .stay = (real)task->scanner->matching.stay,
                                .skip = (real)task->scanner->matching.skip};
}

static int64_t scratch_bytes(const struct slide_task *task)
{
    const struct cost_matrix matrix = matrix_sizes(task);
    return ((matrix.rows + LANES) * 2 * DIAGONALS +
            matrix.channels * (matrix.rows + matrix.columns)) *
           (int64_t)sizeof(real);
}

static struct cost_matrix matrix_start(const struct slide_task *task, real *scratch)
{
    struct cost_matrix matrix = matrix_sizes(task);
    const int64_t rows = matrix.rows, length = slide_length(task);
    memset(scratch, 0, (size_t)scratch_bytes(task));
    for (int age = 0; age < DIAGONALS; age++, scratch += 2 * (rows + LANES)) {
        matrix.earlier[age] = (struct diagonal){scratch, (lane_int *)(scratch + rows + LANES)};
        for (int64_t r = 0; r < rows; r++)
            scratch[r] = INFINITY;
    }
    matrix.query = scratch;
    matrix.subject = scratch + matrix.channels * rows;
    const real *query = series_values(task->scan->queries, task->stretch->query);
    for (int64_t c = 0; c < matrix.channels; c++) {
        for (int64_t i = 0; i < length; i++)
            matrix.query[c * rows + rows - 1 - i] = query[c * length + i];
        memcpy(matrix.subject + c * matrix.columns + rows - 1,
               recording_at(task->scanner->signal, c, task->stretch->from),
               (size_t)(matrix.columns - 2 * rows) * sizeof(real));
    }
    return matrix;
}

SPECIALISED struct cells cells_at(struct diagonal diagonal, int64_t slot, bool tracks)
{
    struct cells cells = {load(diagonal.costs + slot), {0}};
    if (tracks)
        memcpy(&cells.starts, diagonal.starts + slot, sizeof cells.starts);
    return cells;
}

SPECIALISED struct cells better(struct cells first, struct cells second, bool tracks)
{
    if (tracks)
        first.starts = (integers)choose(second.costs < first.costs, (vector)second.starts,
                                        (vector)first.starts);
    first.costs = least(first.costs, second.costs);
    return first;
}

SPECIALISED void advance(const struct cost_matrix *matrix, int64_t step, int64_t channels,
                         bool classic, bool tracks)
{
    const struct cost_matrix own = *matrix; /* a copy that the stores below cannot alias */
    for (int64_t r = 0; r < own.rows; r += LANES) {
        struct cells up = cells_at(own.earlier[1], r + 1, tracks);
        struct cells other = cells_at(own.earlier[classic ? 1 : 3], classic ? r : r + 1, tracks);
        if (!classic) {
            up.costs += own.stay;
            other.costs += own.skip;
        }
        struct cells best =
            better(better(cells_at(own.earlier[2], r + 1, tracks), up, tracks), other, tracks);
        vector sum = channels <= FUSED_CHANNELS ? best.costs : broadcast(0);
        for (int64_t c = 0; c < channels; c++)
            sum = dtw_add_channel(load(own.query + c * own.rows + r),
                                  load(own.subject + c * own.columns + step + r), sum);
        *(vector *)(own.earlier[0].costs + r) =
            channels <= FUSED_CHANNELS ? sum : dtw_add_sum(best.costs, sum);
        if (tracks)
            *(integers *)(own.earlier[0].starts + r) = best.starts;
    }
}

SPECIALISED void sweep_with(const struct slide_task *task, struct cost_matrix matrix,
                            struct hit *hit, int64_t channels, bool classic, bool tracks)
{
    const struct stretch *stretch = task->stretch;
    const int64_t length = slide_length(task), last_row = matrix.rows - length;
    const double threshold = task->scan->terms[stretch->query].threshold;
    const int64_t step_work = matrix.rows / LANES * channels;
    struct stop_poll poll = {.flag = task->stop};
    int64_t left_in_tile = stretch->tile;
    for (int64_t step = 0, at = stretch->from - length + 1;
         at < stretch->positions.end && !stop_poll_after(&poll, step_work); step++, at++) {
        if (tracks)
            matrix.earlier[2].starts[matrix.rows] = (lane_int)step;
        advance(&matrix, step, channels, classic, tracks);
        const struct diagonal newest = matrix.earlier[0];
        matrix.earlier[0] = matrix.earlier[3];
        matrix.earlier[3] = matrix.earlier[2];
        matrix.earlier[2] = matrix.earlier[1];
        matrix.earlier[1] = newest;
        if (at < stretch->positions.begin)
            continue;
        const double cost = newest.costs[last_row];
        if (cost < hit->cost && cost <= threshold)
            *hit = (struct hit){cost, tracks ? stretch->from + newest.starts[last_row] : at};
        if (tracks || --left_in_tile == 0) {
            hit++;
            left_in_tile = stretch->tile;
        }
    }
}

SPECIALISED void sweep_steps(const struct slide_task *task, struct cost_matrix matrix,
                             struct hit *hits, int64_t channels, bool tracks)
{
    if (task->scanner->matching.steps == STEPS_CLASSIC)
        sweep_with(task, matrix, hits, channels, true, tracks);
    else
        sweep_with(task, matrix, hits, channels, false, tracks);
}

static void free_ends(const struct slide_task *task, void *scratch, struct hit *hits)
{
    const struct cost_matrix matrix = matrix_start(task, scratch);
    if (task->scan->in_detail)
        sweep_steps(task, matrix, hits, matrix.channels, true);
    else if (matrix.channels == 1)
        sweep_steps(task, matrix, hits, 1, false);
    else
        sweep_steps(task, matrix, hits, matrix.channels, false);
}

/* Approximate z-normalisation: sample x of a window becomes (x - centre) * scale + shift. */
struct window_stats {
    real centre[BOUND_WINDOWS], scale[BOUND_WINDOWS], shift[BOUND_WINDOWS];
};

/* A scale of 0 marks a window whose statistics cannot be trusted. */
static void estimate_stats(const real *x, int64_t count, int64_t length, struct window_stats *stats)
{
    const double pivot = x[0], share = 1 / (double)length;
    double sum = 0, squares = 0;
    for (int64_t t = 0; t < length - 1; t++) {
        sum += x[t] - pivot;
        squares += (x[t] - pivot) * (x[t] - pivot);
    }
    double met = squares;
    for (int64_t w = 0; w < count; w++) {
        const double entering = x[w + length - 1] - pivot, leaving = x[w] - pivot;
        sum += entering;
        squares += entering * entering;
        met += entering * entering;
        const double mean = sum * share, variance = (squares - sum * mean) * share;
        const bool is_trusted = variance > TRUSTED_SHARE * met * share && variance > FLT_MIN;
        const double scale = is_trusted ? 1 / sqrt(variance) : 0;
        stats->centre[w] = (real)(pivot + mean);
        stats->scale[w] = (real)scale;
        stats->shift[w] = (real)((stats->centre[w] - pivot - mean) * scale);
        sum -= leaving;
        squares -= leaving * leaving;
    }
}

static vector lb_keogh_sum(const real *x, const struct window_stats *stats, int64_t w,
                           const struct envelope_point *envelope, int64_t length, real enough)
{
    const vector centre = load(stats->centre + w), scale = load(stats->scale + w);
    const vector shift = load(stats->shift + w);
    vector sum = broadcast(0);
    for (int64_t i = 0; i < length; i++) {
        const vector z = (load(x + w + envelope[i].time) - centre) * scale + shift;
        const vector over = z - (real)envelope[i].high, under = (real)envelope[i].low - z;
        sum = add_square(greatest_or_zero(over, under), sum);
        if (i % POINTS_PER_CHECK == POINTS_PER_CHECK - 1 && !any_at_most(sum, broadcast(enough)))
            break;
    }
    return sum;
}

static void bound_windows(const struct slide_task *task, struct range positions, double *bounds)
{
    const struct recording *signal = task->scanner->signal;
    const struct metric *metric = &task->scanner->matching.metric;
    const int64_t length = slide_length(task), count = range_size(positions);
    const struct allowance allowance = envelope_allowance(metric, length, signal->channels);
    const real enough = (real)allowance_enough(allowance, metric->sum_roots,
                                               task->scan->terms[task->stretch->query].threshold);
    const struct envelope_point *envelope =
        task->scan->envelope +
        shape_values(&task->scan->queries->shape, (struct range){0, task->stretch->query});
    struct window_stats stats;
    for (int64_t w = 0; w < BOUND_WINDOWS; w++) {
        stats.centre[w] = stats.shift[w] = 0;
        stats.scale[w] = 1;
    }
    memset(bounds, 0, (size_t)count * sizeof *bounds);
    for (int64_t c = 0; c < signal->channels; c++, envelope += length) {
        const real *x = recording_at(signal, c, positions.begin);
        if (metric->znorm)
            estimate_stats(x, count, length, &stats);
        for (int64_t w = 0; w < count; w += LANES) {
            const vector sum = lb_keogh_sum(x, &stats, w, envelope, length, enough);
            for (int64_t lane = 0; lane < min64(LANES, count - w); lane++) {
                const double root = sqrt(sum[lane]) - allowance.margin;
                if (root > 0 && stats.scale[w + lane] > 0)
                    bounds[w + lane] += allowance.shrink * (metric->sum_roots ? root : root * root);
            }
        }
    }
}

const struct slide_kernel KERNEL_NAME = {scratch_bytes, free_ends, bound_windows};
