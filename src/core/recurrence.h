/* recurrence.h - the list of recurrences, and what the cell of each needs from a kernel.
 *
 * Cell (i, j) belongs to sample i of the query x and sample j of the training series y. Row -1 and
 * column -1 are the borders, and cell (-1, -1) costs 0. kernels/metrics/elastic.h has the cells. */
#ifndef CORE_RECURRENCE_H
#define CORE_RECURRENCE_H
#include <stdbool.h>

#include "core/portable.h"

/* What a difference of two samples costs. With one channel that is d * d, |d| or d. With more it is
 * s or sqrt(s), where s = fma(d, d, s) for each channel in turn. LOCAL_SIGNED has one channel. */
enum local_cost { LOCAL_SQUARED, LOCAL_NORM, LOCAL_SIGNED };

/* A sample's gap, which is what a step over that sample alone costs: a penalty, and with the last
 * two also the local cost of its difference from a fixed level or from the sample before it. */
enum gap_cost { GAP_FIXED, GAP_TO_LEVEL, GAP_TO_PREVIOUS };

enum recurrence_needs {
    NEEDS_NOTHING = 0,
    NEEDS_OPEN_BORDERS = 1, /* the borders are running sums of gaps, and not infinite */
    NEEDS_WEIGHT = 2,       /* a term that depends on |i - j| and the lengths */
    NEEDS_COST_BEFORE = 4,  /* the local cost of cell (i - 1, j - 1), or 0 for the first cell */
    NEEDS_SELF_COSTS = 8,   /* the result is max(0, D(x, y) - (D(x, x) + D(y, y)) / 2) */
};

/* ROW(id, name of its cell, local cost, gap, needs, about how many instructions a cell takes).
 * A recurrence with cost=squared follows the one with cost=absolute. */
#define FOR_EACH_ELASTIC(ROW)                                                                      \
    ROW(DTW, dtw, LOCAL_SQUARED, GAP_FIXED, NEEDS_NOTHING, 4)                                      \
    ROW(WDTW, wdtw, LOCAL_SQUARED, GAP_FIXED, NEEDS_WEIGHT, 6)                                     \
    ROW(ADTW, adtw, LOCAL_SQUARED, GAP_FIXED, NEEDS_NOTHING, 6)                                    \
    ROW(ERP, erp, LOCAL_NORM, GAP_TO_LEVEL, NEEDS_OPEN_BORDERS, 5)                                 \
    ROW(ERP_SQUARED, erp, LOCAL_SQUARED, GAP_TO_LEVEL, NEEDS_OPEN_BORDERS, 6)                      \
    ROW(LCSS, lcss, LOCAL_NORM, GAP_FIXED, NEEDS_OPEN_BORDERS, 6)                                  \
    ROW(EDR, edr, LOCAL_NORM, GAP_FIXED, NEEDS_OPEN_BORDERS, 6)                                    \
    ROW(MSM, msm, LOCAL_SIGNED, GAP_TO_PREVIOUS, NEEDS_NOTHING, 11)                                \
    ROW(TWE, twe, LOCAL_NORM, GAP_TO_PREVIOUS, NEEDS_WEIGHT | NEEDS_COST_BEFORE, 9)                \
    ROW(TWE_SQUARED, twe, LOCAL_SQUARED, GAP_TO_PREVIOUS, NEEDS_WEIGHT | NEEDS_COST_BEFORE, 11)    \
    ROW(SOFT_DTW, soft_dtw, LOCAL_SQUARED, GAP_FIXED, NEEDS_SELF_COSTS, 48)

/* Every back end refuses RECURRENCE_NONE. */
#define RECURRENCE_ID(id, ...) RECURRENCE_##id,
enum recurrence { RECURRENCE_NONE, FOR_EACH_ELASTIC(RECURRENCE_ID) RECURRENCES };
#undef RECURRENCE_ID

struct recurrence_form {
    enum local_cost local;
    enum gap_cost gap;
    int needs, instructions;
};

/* In a kernel `id` is a constant, and so is the result. */
PORTABLE struct recurrence_form form_of(enum recurrence id)
{
#define RECURRENCE_FORM(id, name, local, gap, needs, instructions)                                 \
    {local, gap, needs, instructions},
    static const struct recurrence_form forms[] = {{LOCAL_SQUARED, GAP_FIXED, NEEDS_NOTHING, 0},
                                                   FOR_EACH_ELASTIC(RECURRENCE_FORM)};
#undef RECURRENCE_FORM
    return forms[id];
}

PORTABLE bool recurrence_needs_any(enum recurrence id, int needs)
{
    return (form_of(id).needs & needs) != 0;
}

/* A pair's cost is (D - offset) / divisor, which turns a count of edits into a share. */
struct count_scale {
    int offset, divisor;
};

PORTABLE struct count_scale count_scale_of(enum recurrence id, int rows, int columns)
{
    const int longer = rows > columns ? rows : columns, shorter = rows + columns - longer;
    const struct count_scale lcss = {longer - shorter, 2 * shorter}, edr = {0, longer},
                             none = {0, 1};
    return id == RECURRENCE_LCSS ? lcss : id == RECURRENCE_EDR ? edr : none;
}

#endif
