/* parameter_grid.h - the settings of a metric that tuning chooses among; see docs/tuning.md. */
#ifndef CORE_PARAMETER_GRID_H
#define CORE_PARAMETER_GRID_H
#include "core/metric.h"

enum { MOST_GRID_SETTINGS = 100 };

struct grid_setting {
    int64_t radius;
    struct metric_parameters parameters;
    double scale; /* see struct parameter_grid */
};

/* Each run of `chain` settings is a chain: along it, every pair's cost never rises or, with
 * `costs_rise`, never falls. So a cost at one setting bounds those at the others.
 *
 * WDTW's costs are ordered only once they are divided by their setting's `scale`, and only up to
 * rounding. The allowances cover that, as a share of a cost and as a cost. For every other metric
 * they are 0, and the scales 1. The end of a chain with the least costs always has a scale of 1. */
struct parameter_grid {
    int64_t count, chain;
    bool costs_rise;
    double relative_allowance, absolute_allowance;
    bool is_every_radius; /* setting i is radius i, and `settings` is not used */
    struct grid_setting settings[MOST_GRID_SETTINGS];
};

/* What the usual grids are scaled by: both are of the training set, as it is compared. */
struct grid_statistics {
    double deviation;              /* of all values */
    double mean_squared_euclidean; /* of all pairs, over the shortest series' length */
};

/* Every radius below `radii`. */
void parameter_grid_of_radii(struct parameter_grid *grid, const struct metric *metric,
                             int64_t radii);

/* Whether the metric's usual grid has no parameter but the radius. */
bool parameter_grid_has_only_radii(const struct metric *metric);

bool parameter_grid_needs_statistics(const struct metric *metric);

/* The setting of the usual grid that needs the widest floating-point range. */
struct metric parameter_grid_extreme(const struct metric *metric);

/* The usual grid of a metric that warps. It varies the radius only if the metric has no band or
 * slope yet. Settings that would underflow for series of `longest` samples are left out. */
void parameter_grid_usual(struct parameter_grid *grid, const struct metric *metric,
                          const struct shape *train, int64_t longest,
                          struct grid_statistics statistics);

/* Gives the metric the radius and parameters of one setting. */
void parameter_grid_apply(const struct parameter_grid *grid, int64_t index, struct metric *metric);

static inline double parameter_grid_scale(const struct parameter_grid *grid, int64_t index)
{
    return grid->is_every_radius ? 1 : grid->settings[index].scale;
}

/* How many settings a query is compared at. A NULL grid stands for the metric's own setting. */
static inline int64_t parameter_grid_size(const struct parameter_grid *grid)
{
    return grid ? grid->count : 1;
}

#endif
