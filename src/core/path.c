/* One sweep along the anti-diagonals saves two of them after every `span`. Going back from the end,
 * only the triangle of cells that the path can reach within a span is computed again. So the time
 * is about one sweep. Only the cells within the band are stored, so besides a copy of both series
 * the memory grows as (length x band width)^(2/3). */
#include "core/path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/derivative.h"
#include "core/memory.h"
#include "core/stop.h"
#include "core/vectorised.h"

/* Cell (i, j) lies on anti-diagonal i + j. A line holds one anti-diagonal's rows from index 1 on,
 * with an infinite cost before and after them. */
struct cost_matrix {
    int64_t n, m, channels;
    int64_t width; /* of a line */
    int64_t span;  /* anti-diagonals between the saved ones */
    struct band band;
    const struct metric *metric; /* NULL for DTW within a band, which has a vectorised loop */
    struct constraint constraint;
    double *query, *reversed; /* the neighbour backwards, so that an anti-diagonal reads forwards */
    double *saved;            /* the two lines before each span, and then three to work in */
    double *triangle;
};

static struct cost_matrix matrix_for(int64_t n, int64_t m, int64_t channels, struct band band)
{
    const int64_t width = min64(min64(n, m), (band.high - band.low) / 2 + 1) + 3;
    const int64_t span = 2 + (int64_t)cbrt(2 * (double)(n + m) * (double)width);
    return (struct cost_matrix){n, m, channels, width, span, .band = band};
}

static int64_t saved_size(const struct cost_matrix *matrix)
{
    return (2 * ceil_div(matrix->n + matrix->m, matrix->span) + 3) * matrix->width;
}

static int64_t matrix_size(const struct cost_matrix *matrix)
{
    return (matrix->n + matrix->m) * matrix->channels + saved_size(matrix) +
           (matrix->span + 4) * (matrix->span + 5) / 2;
}

int64_t path_bytes(const struct metric *metric, const struct shape *queries,
                   const struct shape *neighbors)
{
    const struct band widest = {
        metric_band(metric, queries->max_length, neighbors->min_length).low,
        metric_band(metric, queries->min_length, neighbors->max_length).high};
    const struct cost_matrix matrix =
        matrix_for(queries->max_length, neighbors->max_length,
                   queries->channels / metric_paths(metric, queries->channels), widest);
    return (int64_t)sizeof(double) * matrix_size(&matrix);
}

/* The rows of an anti-diagonal that exist and that the band allows. */
static struct range rows_of(const struct cost_matrix *matrix, int64_t diagonal)
{
    int64_t top = diagonal - matrix->band.high;
    return (struct range){max64(max64(0, diagonal - matrix->m + 1), top > 0 ? ceil_div(top, 2) : 0),
                          min64(min64(matrix->n - 1, diagonal), (diagonal - matrix->band.low) / 2) +
                              1};
}

/* Samples of the query and of the neighbour, which are 0 before the first. */
static double query_at(const struct cost_matrix *matrix, int64_t channel, int64_t i)
{
    return i < 0 ? 0 : matrix->query[channel * matrix->n + i];
}

static double neighbor_at(const struct cost_matrix *matrix, int64_t channel, int64_t j)
{
    return j < 0 ? 0 : matrix->reversed[(channel + 1) * matrix->m - 1 - j];
}

/* What each step into a cell costs, beyond what all of them do. */
struct step_costs {
    double both, query, neighbor, any;
};

static double split_or_merge(double c, double value, double a, double b)
{
    return c + fmax(0, fmax(fmin(a, b) - value, value - fmax(a, b)));
}

static struct step_costs costs_into(const struct cost_matrix *matrix, int64_t i, int64_t j)
{
    const struct metric_parameters *with = &matrix->metric->parameters;
    const double apart = (double)llabs(i - j);
    double x = 0, y = 0, x_before = 0, y_before = 0, squares[4] = {0};
    for (int64_t c = 0; c < matrix->channels; c++) {
        x = query_at(matrix, c, i), x_before = query_at(matrix, c, i - 1);
        y = neighbor_at(matrix, c, j), y_before = neighbor_at(matrix, c, j - 1);
        const double differences[] = {x - y, x_before - y_before, x - x_before, y - y_before};
        for (int k = 0; k < COUNT_OF(squares); k++)
            squares[k] += differences[k] * differences[k];
    }
    switch (metric_traits(matrix->metric)->recurrence) {
    case RECURRENCE_WDTW: {
        const double middle = (double)max64(matrix->n, matrix->m) / 2;
        return (struct step_costs){.any =
                                       squares[0] / (1 + exp(with->steepness * (middle - apart)))};
    }
    case RECURRENCE_MSM:
        return (struct step_costs){fabs(x - y), split_or_merge(with->c, x, x_before, y),
                                   split_or_merge(with->c, y, y_before, x), 0};
    case RECURRENCE_TWE:
        for (int k = 0; k < COUNT_OF(squares) && !with->squares_cost; k++)
            squares[k] = sqrt(squares[k]);
        return (struct step_costs){squares[0] + squares[1] + 2 * with->nu * apart,
                                   squares[2] + with->nu + with->penalty,
                                   squares[3] + with->nu + with->penalty, 0};
    default: /* ADTW, or DTW, which has no penalty */
        return (struct step_costs){0, with->penalty, with->penalty, squares[0]};
    }
}

/* As `fill`, for any metric. */
static void fill_elastic(const struct cost_matrix *matrix, int64_t diagonal, struct range rows,
                         const double *older, const double *old, double *out)
{
    for (int64_t i = 0; i < range_size(rows); i++) {
        const int64_t row = rows.begin + i, column = diagonal - row;
        const struct span allowed = constraint_columns(&matrix->constraint, (int)row);
        const struct step_costs costs = costs_into(matrix, row, column);
        const double straight = fmin(old[i - 1] + costs.query, old[i] + costs.neighbor);
        out[i] = column >= allowed.begin && column < allowed.end
                     ? fmin(older[i - 1] + costs.both, straight) + costs.any
                     : INFINITY;
    }
}

/* Each pointer is at the first of `rows` on its anti-diagonal. */
VECTORISED static void fill(const struct cost_matrix *matrix, int64_t diagonal, struct range rows,
                            const double *restrict older, const double *restrict old,
                            double *restrict out)
{
    if (matrix->metric) {
        fill_elastic(matrix, diagonal, rows, older, old, out);
        return;
    }
    for (int64_t c = 0; c < matrix->channels; c++) {
        const double *x = matrix->query + c * matrix->n + rows.begin;
        const double *y =
            matrix->reversed + c * matrix->m + (matrix->m - 1 - diagonal + rows.begin);
        if (c == 0) {
            for (int64_t i = 0; i < range_size(rows); i++) {
                double straight = old[i - 1] < old[i] ? old[i - 1] : old[i];
                out[i] = (older[i - 1] < straight ? older[i - 1] : straight) +
                         (x[i] - y[i]) * (x[i] - y[i]);
            }
        } else {
            for (int64_t i = 0; i < range_size(rows); i++)
                out[i] += (x[i] - y[i]) * (x[i] - y[i]);
        }
    }
}

/* The rows that hold a cost, which before the first cell is only the zero that a path starts
 * from. */
static struct range rows_kept(const struct cost_matrix *matrix, int64_t diagonal)
{
    return diagonal < 0 ? (struct range){-1, diagonal == -2 ? 0 : -1} : rows_of(matrix, diagonal);
}

/* Where `row` is in the line that holds `diagonal`. */
static const double *line_at(const struct cost_matrix *matrix, const double *line, int64_t diagonal,
                             int64_t row)
{
    return line + (1 + row - rows_kept(matrix, diagonal).begin);
}

/* Ends early if a stop is wanted, and so does trace_back. */
static void sweep_forward(const struct cost_matrix *matrix)
{
    enum { DIAGONALS_BETWEEN_CHECKS = 16 };
    const int64_t width = matrix->width;
    double *out = matrix->saved + saved_size(matrix) - width, *old = out - width,
           *older = old - width;
    for (int64_t i = 0; i < 3 * width; i++)
        older[i] = INFINITY;
    older[1] = 0;
    for (int64_t diagonal = 0; diagonal < matrix->n + matrix->m - 1; diagonal++) {
        if (diagonal % DIAGONALS_BETWEEN_CHECKS == 0 && stop_is_wanted())
            return;
        if (diagonal % matrix->span == 0) {
            double *pair = matrix->saved + 2 * (diagonal / matrix->span) * width;
            memcpy(pair, older, (size_t)width * sizeof *pair);
            memcpy(pair + width, old, (size_t)width * sizeof *pair);
        }
        const struct range rows = rows_of(matrix, diagonal);
        fill(matrix, diagonal, rows, line_at(matrix, older, diagonal - 2, rows.begin),
             line_at(matrix, old, diagonal - 1, rows.begin), out + 1);
        out[range_size(rows) + 1] = INFINITY;
        double *spare = older;
        older = old;
        old = out;
        out = spare;
    }
}

/* The triangle's tip is the cell that the path has been traced back to. This is the triangle's line
 * on the anti-diagonal `back` before the tip's, which holds rows tip_row - back to tip_row. The
 * result points at tip_row. */
static double *triangle_line(const struct cost_matrix *matrix, int64_t back)
{
    return matrix->triangle + back * (back + 1) / 2 + back;
}

static void fill_triangle(const struct cost_matrix *matrix, int64_t tip_row, int64_t tip,
                          int64_t first)
{
    const double *pair = matrix->saved + 2 * (first / matrix->span) * matrix->width;
    for (int64_t diagonal = first - 2; diagonal <= tip; diagonal++) {
        int64_t back = tip - diagonal;
        double *line = triangle_line(matrix, back);
        struct range rows = rows_kept(matrix, diagonal);
        for (int64_t i = max64(rows.begin - 1 - tip_row, -back);
             i <= min64(rows.end + 1 - tip_row, 0); i++)
            line[i] = INFINITY;
        rows = (struct range){max64(rows.begin, tip_row - back), min64(rows.end, tip_row + 1)};
        int64_t at = rows.begin - tip_row;
        if (range_size(rows) > 0 && diagonal < first)
            memcpy(line + at,
                   line_at(matrix, pair + (diagonal - first + 2) * matrix->width, diagonal,
                           rows.begin),
                   (size_t)range_size(rows) * sizeof *line);
        else if (range_size(rows) > 0)
            fill(matrix, diagonal, rows, triangle_line(matrix, back + 2) + at,
                 triangle_line(matrix, back + 1) + at, line + at);
    }
}

/* Returns the number of steps, which it writes last first. */
static int64_t trace_back(const struct cost_matrix *matrix, unsigned char *steps)
{
    int64_t count = 0, row = matrix->n - 1, diagonal = matrix->n + matrix->m - 2;
    while (diagonal > 0 && !stop_is_wanted()) {
        const int64_t tip = diagonal, tip_row = row, first = tip / matrix->span * matrix->span;
        fill_triangle(matrix, tip_row, tip, first);
        while (diagonal >= first && diagonal > 0) {
            const double *old = triangle_line(matrix, tip - diagonal + 1) + (row - tip_row);
            const struct step_costs costs =
                matrix->metric ? costs_into(matrix, row, diagonal - row) : (struct step_costs){0};
            const double both =
                triangle_line(matrix, tip - diagonal + 2)[row - tip_row - 1] + costs.both;
            const double query = old[-1] + costs.query, neighbor = old[0] + costs.neighbor;
            enum step step = both <= fmin(query, neighbor) ? STEP_BOTH
                             : query <= neighbor           ? STEP_QUERY
                                                           : STEP_NEIGHBOR;
            steps[count++] = (unsigned char)step;
            row -= step != STEP_NEIGHBOR;
            diagonal -= 1 + (step == STEP_BOTH);
        }
    }
    return count;
}

static double shifted_sample(struct path_side side, int64_t channel, int64_t time)
{
    const int64_t length = shape_length(&side.set->shape, side.index);
    return series_sample(side.set, series_values(side.set, side.index),
                         (side.first_channel + channel) * length + (time + side.shift) % length);
}

/* If `length` is not the side's own, it is that of its derivative, which is then copied. */
static void copy_side(struct path_side side, int64_t channels, int64_t length, bool backwards,
                      double *out)
{
    const bool derives = length != shape_length(&side.set->shape, side.index);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t t = 0; t < length; t++)
            out[c * length + (backwards ? length - 1 - t : t)] =
                derives ? derivative_at(shifted_sample(side, c, t), shifted_sample(side, c, t + 1),
                                        shifted_sample(side, c, t + 2))
                        : shifted_sample(side, c, t);
}

const char *path_obstacle(const struct metric *metric)
{
    const enum recurrence id = metric_traits(metric)->recurrence;
    return id == RECURRENCE_NONE                          ? "has no recurrence"
           : recurrence_needs_any(id, NEEDS_OPEN_BORDERS) ? "leaves samples unmatched"
           : recurrence_needs_any(id, NEEDS_SELF_COSTS)   ? "sums over all paths"
                                                          : NULL;
}

int path_check_metric(const struct metric *metric, struct error *err)
{
    const char *reason = path_obstacle(metric);
    return reason ? fail(err, ERR_USAGE, "--metric %s %s, so it has no warping path; drop --paths",
                         metric_traits(metric)->name, reason)
                  : 0;
}

int path_find(const struct metric *metric, struct path_side query, struct path_side neighbor,
              int64_t channels, unsigned char *steps, struct error *err)
{
    int64_t n = shape_length(&query.set->shape, query.index),
            m = shape_length(&neighbor.set->shape, neighbor.index);
    if (path_check_metric(metric, err))
        return ERR_USAGE;
    if (metric->radius == 0 && n == m) {
        memset(steps, STEP_BOTH, (size_t)n - 1);
        return 0;
    }
    const bool derives = metric_traits(metric)->takes_derivative;
    const struct metric rest = metric_after_derivative(metric);
    if (derives) {
        n -= DERIVATIVE_SHORTENS;
        m -= DERIVATIVE_SHORTENS;
        *steps++ = STEP_BOTH;
    }
    struct cost_matrix matrix = matrix_for(n, m, channels, metric_band(metric, n, m));
    matrix.query = allocate(matrix_size(&matrix), sizeof(double), "a warping path", err);
    if (!matrix.query)
        return ERR_RESOURCE;
    matrix.reversed = matrix.query + n * channels;
    matrix.saved = matrix.reversed + m * channels;
    matrix.triangle = matrix.saved + saved_size(&matrix);
    matrix.metric = metric_uses_elastic_kernel(&rest) ? &rest : NULL;
    matrix.constraint = metric_constraint(metric, n, m);
    copy_side(query, channels, n, false, matrix.query);
    copy_side(neighbor, channels, m, true, matrix.reversed);
    sweep_forward(&matrix);
    const int64_t count = trace_back(&matrix, steps);
    if (derives)
        steps[count] = STEP_BOTH;
    for (int64_t first = 0, last = count - 1; first < last; first++, last--) {
        unsigned char step = steps[first];
        steps[first] = steps[last];
        steps[last] = step;
    }
    free(matrix.query);
    return stop_check(err);
}
