/* traced.h - an elastic cell that also tells by which step it is reached, for the SIMD and CUDA
 * kernels of kernels/aligner.h. It needs no code for each metric: the cost by way of one
 * predecessor is the cell with the other two infinite. */
#ifndef KERNELS_METRICS_TRACED_H
#define KERNELS_METRICS_TRACED_H
#include "kernels/metrics/dtw.h"
#include "kernels/metrics/elastic.h"

/* A step is not taken if `best` is below its own value. */
CELL_STRUCT(traced_cell)
{
    cell_value cost;
    cell_value best, diagonal, up;
};

/* One channel's samples of a cell, and those before them, which are 0 at a series' start. */
CELL_STRUCT(cell_samples)
{
    cell_value x, x_before, y, y_before;
};

/* Adds a channel to the local costs and gaps in `at`, which start at 0. */
CELL_FUNCTION void traced_add_channel(enum recurrence id, bool has_channels,
                                      CELL_TYPE(cell_samples) of,
                                      const CELL_TYPE(cell_constants) * with,
                                      CELL_TYPE(cell_inputs) * at)
{
    at->cost = add_local(id, has_channels, of.x - of.y, at->cost);
    at->cost_before = add_local(id, has_channels, of.x_before - of.y_before, at->cost_before);
    at->row_gap = add_gap(id, has_channels, of.x, of.x_before, with, at->row_gap);
    at->column_gap = add_gap(id, has_channels, of.y, of.y_before, with, at->column_gap);
}

/* `at` has the predecessors, the weight and all channels. */
CELL_FUNCTION CELL_TYPE(traced_cell)
    traced_elastic_cell(enum recurrence id, bool has_channels, CELL_TYPE(cell_inputs) at,
                        const CELL_TYPE(cell_constants) * with)
{
    at.cost = finish_local(id, has_channels, at.cost);
    at.cost_before = finish_local(id, has_channels, at.cost_before);
    at.row_gap = finish_gap(id, has_channels, with, at.row_gap);
    at.column_gap = finish_gap(id, has_channels, with, at.column_gap);
    CELL_TYPE(cell_inputs) by_diagonal = at, by_up = at;
    by_diagonal.left = by_diagonal.up = by_up.left = by_up.diagonal = CONSTANT(INFINITY);
    const cell_value cost = elastic_cell(id, at, with);
    const CELL_TYPE(traced_cell)
        cell = {cost, cost, elastic_cell(id, by_diagonal, with), elastic_cell(id, by_up, with)};
    return cell;
}

#endif
