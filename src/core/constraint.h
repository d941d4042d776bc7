/* constraint.h - the global constraint on a path: a Sakoe-Chiba band, or
 * Itakura's parallelogram.
 *
 * For n rows, m columns and a slope S, the parallelogram has the cells that both corners see at a
 * gradient from m / (S n) to S m / n. With unequal lengths those may hold no path, so it also has
 * the straight line between the corners: |j (n - 1) - i (m - 1)| <= (max(n, m) - 1) / 2.
 *
 * Exchanging rows and columns transposes a constraint. Both ends of a row's columns rise with the
 * row. */
#ifndef CORE_CONSTRAINT_H
#define CORE_CONSTRAINT_H
#include <math.h>

#include "core/portable.h"

/* Slopes are in hundredths. Within these limits an edge of the parallelogram meets a cell exactly
 * or misses it by over 7e-10, and float64 places it to 1e-10. So constraint_columns is exact. */
enum { SLOPE_UNIT = 100, STEEPEST_SLOPE = 100 * SLOPE_UNIT, LONGEST_WITH_SLOPE = 1 << 17 };

struct constraint {
    int rows, columns;
    int low, high;         /* the band allows low <= j - i <= high */
    double steep, shallow; /* the parallelogram's gradients; 0 for a band */
    double line, reach;    /* the straight line's gradient, and half its width in a row */
};

struct span {
    int begin, end;
};

/* `slope` is 0 for a band, which widens by the difference in length as metric_band's does. */
PORTABLE struct constraint constraint_of(int radius, int slope, int rows, int columns)
{
    const int wider = columns > rows ? columns - rows : 0, taller = wider + rows - columns;
    struct constraint constraint = {rows, columns, -radius - taller, radius + wider, 0, 0, 0, 0};
    if (slope) {
        constraint.steep = (double)slope * columns / ((double)SLOPE_UNIT * rows);
        constraint.shallow = (double)SLOPE_UNIT * columns / ((double)slope * rows);
        constraint.line = rows > 1 ? (columns - 1.0) / (rows - 1) : 0;
        constraint.reach = rows > 1 ? fmax(constraint.line, 1.0) / 2 : columns;
    }
    return constraint;
}

/* The columns that a row allows; never none. */
PORTABLE struct span constraint_columns(const struct constraint *constraint, int row)
{
    struct span span = {row + constraint->low, row + constraint->high + 1};
    if (constraint->steep > 0) {
        const double rounding = 2e-10, last = constraint->columns - 1,
                     below = constraint->rows - 1 - row;
        const double low = fmax(constraint->shallow * row, last - constraint->steep * below);
        const double high = fmin(constraint->steep * row, last - constraint->shallow * below);
        span.begin = (int)ceil(fmin(low, constraint->line * row - constraint->reach) - rounding);
        span.end =
            (int)floor(fmax(high, constraint->line * row + constraint->reach) + rounding) + 1;
    }
    span.begin = span.begin > 0 ? span.begin : 0;
    span.end = span.end < constraint->columns ? span.end : constraint->columns;
    return span;
}

#endif
