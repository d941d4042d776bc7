/* elastic.h - one cell of each recurrence in core/recurrence.h, for the elastic SIMD and CUDA
 * kernels. The order of the operations here defines the roundings.
 *
 * Every cell gives the same bits when the two series change places. The reference back end has
 * versions of its own, so that it can catch a mistake in these. */
#ifndef KERNELS_METRICS_ELASTIC_H
#define KERNELS_METRICS_ELASTIC_H
#include "kernels/metrics/elementary.h"

/* The metric's parameters, as a cell uses them. */
CELL_STRUCT(cell_constants)
{
    cell_value level, penalty, eps, c, gamma;
    cell_value rate; /* the factor of a weight's offset, or of soft-DTW's exponents */
};

/* An initialiser for them, from a struct metric and a conversion from double. */
#define CELL_CONSTANTS(metric, from)                                                               \
    {                                                                                              \
        from((metric)->parameters.level), from(gap_penalty(metric)),                               \
            from((metric)->parameters.eps), from((metric)->parameters.c),                          \
            from((metric)->parameters.gamma), from(cell_rate(metric))                              \
    }

static inline double gap_penalty(const struct metric *metric)
{
    const enum recurrence id = metric_recurrence(metric);
    const bool counts_edits = id == RECURRENCE_LCSS || id == RECURRENCE_EDR;
    return counts_edits ? 1 : metric->parameters.nu + metric->parameters.penalty;
}

static inline double cell_rate(const struct metric *metric)
{
    const enum recurrence id = metric_recurrence(metric);
    return id == RECURRENCE_WDTW       ? metric->parameters.steepness * M_LOG2E / 2
           : id == RECURRENCE_SOFT_DTW ? M_LOG2E / metric->parameters.gamma
                                       : 2 * metric->parameters.nu;
}

/* What a kernel gives cell (i, j). A term that the recurrence does not need is undefined. */
CELL_STRUCT(cell_inputs)
{
    cell_value left, up, diagonal;  /* the costs of (i, j - 1), (i - 1, j) and (i - 1, j - 1) */
    cell_value cost, cost_before;   /* the local costs of x_i - y_j and x_{i-1} - y_{j-1} */
    cell_value row_gap, column_gap; /* of x_i and y_j */
    cell_value weight;
};

#define CELL(name)                                                                                 \
    CELL_FUNCTION cell_value name##_cell(                                                          \
        CELL_TYPE(cell_inputs) at, __attribute__((unused)) const CELL_TYPE(cell_constants) * with)

CELL(dtw)
{
    return least_of_three(at.left, at.up, at.diagonal) + at.cost;
}

CELL(wdtw)
{
    return multiply_add(at.cost, at.weight, least_of_three(at.left, at.up, at.diagonal));
}

CELL(adtw)
{
    return least_of_three(at.left + at.column_gap, at.up + at.row_gap, at.diagonal) + at.cost;
}

/* The cell of an edit distance, given the cost by way of the diagonal. */
CELL_FUNCTION cell_value least_edit(CELL_TYPE(cell_inputs) at, cell_value matched)
{
    return least_of_three(at.left + at.column_gap, at.up + at.row_gap, matched);
}

CELL(erp)
{
    return least_edit(at, at.diagonal + at.cost);
}

/* Counts the samples of both series that are not in the common subsequence. Unlike its length, that
 * is a cost to minimise, so bands and abandoning work as for the others. */
CELL(lcss)
{
    return least_edit(at, multiply_add(one_if_above(at.cost, with->eps), CONSTANT(2), at.diagonal));
}

CELL(edr)
{
    return least_edit(at, at.diagonal + one_if_at_least(at.cost, with->eps));
}

/* How far a sample lies outside the range of two others, given its differences from them. */
CELL_FUNCTION cell_value msm_excess(cell_value from_previous, cell_value from_other)
{
    return clamp_up_to(from_other * one_with_sign(from_previous), magnitude(from_previous));
}

CELL(msm)
{
    return least_of_three(at.left + (with->c + msm_excess(at.column_gap, -at.cost)),
                          at.up + (with->c + msm_excess(at.row_gap, at.cost)),
                          at.diagonal + magnitude(at.cost));
}

CELL(twe)
{
    return least_edit(at, at.diagonal + (at.cost + at.cost_before + at.weight));
}

/* Relative to the least predecessor, the soft minimum needs only two exponentials. */
CELL(soft_dtw)
{
    const cell_value low = lesser(at.left, at.up), lowest = lesser(low, at.diagonal);
    const cell_value others = power_of_two((lowest - greater(low, at.diagonal)) * with->rate) +
                              power_of_two((lowest - greater(at.left, at.up)) * with->rate);
    return multiply_add(log_of_one_plus(others), -with->gamma, lowest + at.cost);
}

#undef CELL

CELL_FUNCTION cell_value elastic_cell(enum recurrence id, CELL_TYPE(cell_inputs) at,
                                      const CELL_TYPE(cell_constants) * with)
{
#define CALL_CELL(id, name, ...)                                                                   \
    case RECURRENCE_##id:                                                                          \
        return name##_cell(at, with);
    switch (id) {
        FOR_EACH_ELASTIC(CALL_CELL) /* NOLINT(bugprone-branch-clone): some rows share a cell */
    default:
        __builtin_unreachable();
    }
#undef CALL_CELL
}

/* The weight of the cells with j - i = offset, if the longer series has `length` samples. */
CELL_FUNCTION cell_value elastic_weight(enum recurrence id, cell_value offset, cell_value length,
                                        const CELL_TYPE(cell_constants) * with)
{
    const cell_value apart = magnitude(offset);
    if (id != RECURRENCE_WDTW)
        return apart * with->rate;
    const cell_value exponent = (length - (apart + apart)) * with->rate;
    return CONSTANT(1) / (CONSTANT(1) + power_of_two(lesser(exponent, CONSTANT(EXP2_LIMIT))));
}

/* A local cost is built by add_local for each channel's difference, from a sum of 0, and then by
 * finish_local. */
CELL_FUNCTION cell_value add_local(enum recurrence id, bool has_channels, cell_value difference,
                                   cell_value sum)
{
    if (has_channels)
        return add_square(difference, sum);
    return form_of(id).local == LOCAL_SQUARED ? difference * difference
           : form_of(id).local == LOCAL_NORM  ? magnitude(difference)
                                              : difference;
}

CELL_FUNCTION cell_value finish_local(enum recurrence id, bool has_channels, cell_value sum)
{
    return has_channels && form_of(id).local == LOCAL_NORM ? square_root(sum) : sum;
}

/* A sample's gap is built in the same way. */
CELL_FUNCTION cell_value add_gap(enum recurrence id, bool has_channels, cell_value sample,
                                 cell_value previous, const CELL_TYPE(cell_constants) * with,
                                 cell_value sum)
{
    const cell_value from = form_of(id).gap == GAP_TO_LEVEL ? with->level : previous;
    return add_local(id, has_channels, sample - from, sum);
}

CELL_FUNCTION cell_value finish_gap(enum recurrence id, bool has_channels,
                                    const CELL_TYPE(cell_constants) * with, cell_value sum)
{
    return form_of(id).gap == GAP_FIXED ? with->penalty
                                        : finish_local(id, has_channels, sum) + with->penalty;
}

/* A cell of a border, from the one before it and its sample's gap. */
CELL_FUNCTION cell_value elastic_border(enum recurrence id, cell_value before, cell_value gap)
{
    return recurrence_needs_any(id, NEEDS_OPEN_BORDERS) ? before + gap : CONSTANT(INFINITY);
}

/* No last cell above this gives a cost within `limit`, by struct count_scale. The margin covers the
 * roundings here and in that division. */
CELL_FUNCTION cell_value elastic_limit(cell_value limit, cell_value offset, cell_value divisor)
{
    return multiply_add(limit, divisor * CONSTANT(1 + 0x1p-20), offset);
}

/* If the metric never_falls: but for rounding, a path that costs `cost` so far, `offset` diagonals
 * away from the last cell, ends at no less than this. Each step that changes the diagonal costs at
 * least the penalty or MSM's c, of which the other is 0. docs/elastic-pruning.md has the proof. */
CELL_FUNCTION cell_value elastic_least_total(cell_value cost, cell_value offset,
                                             const CELL_TYPE(cell_constants) * with)
{
    return multiply_add(magnitude(offset), with->penalty + with->c, cost);
}

CELL_FUNCTION cell_value elastic_divergence(cell_value cost, cell_value row_self,
                                            cell_value column_self)
{
    return greater(cost - (row_self + column_self) * CONSTANT(0.5), CONSTANT(0));
}

#endif
