/* tiles.h - a shard that is too large to hold, read a tile at a time for each batch. None of this
 * is collective. */
#ifndef CMD_TILES_H
#define CMD_TILES_H
#include "cmd/budget.h"
#include "cmd/experiment.h"

/* For a rank that holds so many series of the training set, of so many values. */
struct demand tiles_demand(const struct experiment *experiment, int64_t series, int64_t values);

/* The shard is these ascending blocks of the training set. If it does not fit, this cuts it into
 * tiles. */
int tiles_plan(struct experiment *experiment, const struct range *blocks, int count,
               struct error *err);

/* Compares with the tile that is loaded. */
typedef int batch_comparer(struct experiment *, const struct batch *, int64_t radii,
                           struct error *);

/* Gives what `compare` would with the whole shard. A query has a list for each of `radii`, if any.
 */
int tiles_compare(struct experiment *experiment, const struct batch *batch, int64_t radii,
                  batch_comparer *compare, struct error *err);

#endif
