/* grid_search.h - the nearest neighbours at every setting of a metric's grid, on any back end. */
#ifndef KERNELS_GRID_SEARCH_H
#define KERNELS_GRID_SEARCH_H
#include "core/parameter_grid.h"
#include "kernels/backend.h"

/* Fills lists[query][setting][k], and leaves the engine's metric at some setting. Only the batch's
 * queries, folds, k, lists, wants_only_order and most_held_pairs are used. Adds the number of pairs
 * that it computed or bounded to *pairs. */
int engine_compare_grid(struct engine *engine, const struct batch *batch,
                        const struct parameter_grid *grid, int threads, uint64_t *pairs,
                        struct error *err);

#endif
