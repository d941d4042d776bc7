#include "core/parameter_grid.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "core/derivative.h"
#include "core/memory.h"
#include "core/number.h"

enum { STEPS_OF_TWO_PARAMETERS = 10 };

static const double STEEPEST = 0.99;

void parameter_grid_of_radii(struct parameter_grid *grid, const struct metric *metric,
                             int64_t radii)
{
    *grid = (struct parameter_grid){radii, metric_traits(metric)->falls_with_radius ? radii : 1,
                                    .is_every_radius = true};
}

bool parameter_grid_has_only_radii(const struct metric *metric)
{
    return !metric_traits(metric)->keys->name;
}

bool parameter_grid_needs_statistics(const struct metric *metric)
{
    const enum recurrence recurrence = metric_traits(metric)->recurrence;
    return recurrence == RECURRENCE_ADTW || recurrence == RECURRENCE_ERP ||
           recurrence == RECURRENCE_LCSS || recurrence == RECURRENCE_EDR;
}

struct metric parameter_grid_extreme(const struct metric *metric)
{
    struct metric extreme = *metric;
    if (metric_traits(metric)->recurrence == RECURRENCE_WDTW)
        extreme.parameters.steepness = STEEPEST;
    return extreme;
}

/* Six digits make a chosen value easy to read, and hide the last bits of pow. */
static double rounded(double value)
{
    char digits[NUMBER_TEXT_SIZE];
    snprintf(digits, sizeof digits, "%.6g", fmin(value, LARGEST_PARAMETER));
    (void)number_parse(text_of(digits), &value);
    return value;
}

/* Value `step`, from 0, of `steps` that are evenly spaced from `least` to `most`. */
static double spaced(double least, double most, int step, int steps)
{
    return rounded(least + (most - least) * step / (steps - 1));
}

/* Appends the metric's own setting, for the caller to change. */
static struct grid_setting *add(struct parameter_grid *grid, const struct metric *metric)
{
    grid->settings[grid->count] = (struct grid_setting){metric->radius, metric->parameters, 1};
    return &grid->settings[grid->count++];
}

/* Appends a chain of the distinct radii among step x `length` / `divisor`, for `steps` steps. */
static void add_radii(struct parameter_grid *grid, const struct metric *metric, int64_t length,
                      int steps, int divisor)
{
    const int64_t first = grid->count;
    for (int step = 0; step < steps; step++)
        if (step == 0 || step * length / divisor > (step - 1) * length / divisor)
            add(grid, metric)->radius = step * length / divisor;
    grid->chain = metric_traits(metric)->falls_with_radius ? grid->count - first : 1;
}

/* ERP's g, or the eps of LCSS and EDR, each with ten radii up to a quarter of the length. */
static void add_levels(struct parameter_grid *grid, struct metric metric, int64_t length,
                       double deviation)
{
    const int steps = STEPS_OF_TWO_PARAMETERS;
    double *value = metric_traits(&metric)->recurrence == RECURRENCE_ERP ? &metric.parameters.level
                                                                         : &metric.parameters.eps;
    for (int step = 0; step < steps; step++) {
        *value = spaced(deviation / 5, deviation, step, steps);
        if (metric.radius == NO_BAND && !metric.slope)
            add_radii(grid, &metric, length, steps, 4 * (steps - 1));
        else
            (void)add(grid, &metric);
    }
}

/* Divided by the weight on the diagonal, every weight rises with g. That weight depends on a pair's
 * longer length, so the costs form a chain only if the lengths are equal. */
static void add_steepnesses(struct parameter_grid *grid, struct metric metric,
                            const struct shape *train, int64_t longest)
{
    const double of_weights = 1e-4, roundings_in_a_comparison = 8;
    const int64_t length =
        train->max_length - (metric_traits(&metric)->takes_derivative ? DERIVATIVE_SHORTENS : 0);
    for (int step = 0; step < MOST_GRID_SETTINGS; step++) {
        const double g = metric.parameters.steepness =
            spaced(0, STEEPEST, step, MOST_GRID_SETTINGS);
        if (!metric_underflows(&metric, longest))
            add(grid, &metric)->scale = 2 / (1 + exp(g * (double)length / 2));
    }
    if (train->starts || metric.sum_roots) {
        for (int64_t i = 0; i < grid->count; i++)
            grid->settings[i].scale = 1;
        return;
    }
    grid->chain = grid->count;
    grid->relative_allowance =
        roundings_in_a_comparison * (1 / metric_shrink(&metric, train, train) - 1 + of_weights);
    grid->absolute_allowance = roundings_in_a_comparison *
                               metric_terms(&metric, train->channels, length, length) *
                               (metric.precision == PRECISION_F32 ? FLT_MIN : DBL_MIN);
}

static void add_penalties(struct parameter_grid *grid, const struct metric *metric, double largest)
{
    for (int step = 1; step <= MOST_GRID_SETTINGS; step++)
        add(grid, metric)->parameters.penalty =
            rounded(largest * pow((double)step / MOST_GRID_SETTINGS, 5));
    grid->chain = grid->count;
}

static void add_split_costs(struct parameter_grid *grid, const struct metric *metric)
{
    static const double decades[] = {0.01, 0.1, 1, 10, 100};
    const int steps = MOST_GRID_SETTINGS / (COUNT_OF(decades) - 1);
    /* Only the first decade includes its lower end. */
    for (int i = 0; i + 1 < COUNT_OF(decades); i++)
        for (int step = i > 0; step < steps + (i > 0); step++)
            add(grid, metric)->parameters.c =
                spaced(decades[i], decades[i + 1], step, steps + (i > 0));
    grid->chain = grid->count;
}

static void add_stiffnesses(struct parameter_grid *grid, struct metric metric)
{
    static const double stiffnesses[] = {1e-5, 1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.05, 0.1, 0.5, 1};
    const int steps = STEPS_OF_TWO_PARAMETERS;
    grid->chain = steps;
    for (int i = 0; i < COUNT_OF(stiffnesses); i++) {
        metric.parameters.nu = stiffnesses[i];
        for (int step = 0; step < steps; step++)
            add(grid, &metric)->parameters.penalty = spaced(0, 0.1, step, steps);
    }
}

static void add_gammas(struct parameter_grid *grid, const struct metric *metric)
{
    enum { STEPS = 15 };
    for (int step = 0; step < STEPS; step++)
        add(grid, metric)->parameters.gamma = rounded(pow(10, -3 + 4.0 * step / (STEPS - 1)));
}

void parameter_grid_usual(struct parameter_grid *grid, const struct metric *metric,
                          const struct shape *train, int64_t longest,
                          struct grid_statistics statistics)
{
    *grid = (struct parameter_grid){.chain = 1, .costs_rise = true};
    switch (metric_traits(metric)->recurrence) {
    case RECURRENCE_WDTW:
        add_steepnesses(grid, *metric, train, longest);
        break;
    case RECURRENCE_ADTW:
        add_penalties(grid, metric, statistics.mean_squared_euclidean);
        break;
    case RECURRENCE_MSM:
        add_split_costs(grid, metric);
        break;
    case RECURRENCE_TWE:
        add_stiffnesses(grid, *metric);
        break;
    case RECURRENCE_SOFT_DTW:
        add_gammas(grid, metric);
        break;
    case RECURRENCE_ERP:
    case RECURRENCE_LCSS:
    case RECURRENCE_EDR:
        grid->costs_rise = false;
        add_levels(grid, *metric, train->max_length, statistics.deviation);
        break;
    default:
        grid->costs_rise = false;
        add_radii(grid, metric, train->max_length, MOST_GRID_SETTINGS, MOST_GRID_SETTINGS);
    }
}

void parameter_grid_apply(const struct parameter_grid *grid, int64_t index, struct metric *metric)
{
    metric->radius = grid->is_every_radius ? index : grid->settings[index].radius;
    if (!grid->is_every_radius)
        metric->parameters = grid->settings[index].parameters;
}
