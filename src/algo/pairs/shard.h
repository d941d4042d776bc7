/* shard.h - a rank's part of the training set, on its back end.
 *
 * A shard that fits the rank's memory is loaded once. A larger one is cut into tiles, which are
 * read and loaded in turn for every batch. Its series are the "columns" of a comparison, numbered
 * from 0. Everything here is local. */
#ifndef ALGO_PAIRS_SHARD_H
#define ALGO_PAIRS_SHARD_H
#include "core/parameter_grid.h"
#include "run/budget.h"
#include "run/source.h"

struct shard_tile {
    struct range ids;     /* in the training set */
    struct range columns; /* in the shard */
};

struct shard {
    struct context *context;
    struct source *source;
    struct preparation preparation; /* for reading again, so without a survey */
    struct engine *engine;
    struct range ids;         /* that lists of neighbours give the columns */
    struct series_set loaded; /* the whole shard, or the current tile */
    bool is_fed;              /* only the device holds the whole shard's values */
    struct series_set sample; /* of a shard that is fed */
    struct shard_tile *tiles; /* NULL if the shard is held whole */
    int64_t tile_count, loaded_tile;
    uint64_t pairs; /* compared so far */
};

static inline bool shard_is_on_host(const struct shard *self)
{
    return !self->tiles && !self->is_fed;
}

/* The memory for a shard of `series` series with `values` values in all, on a rank that also keeps
 * a label, a fold or a length for `listed` series. */
struct demand shard_demand(const struct shape *train, const struct metric *metric, int64_t series,
                           int64_t values, int64_t listed);

/* Plans the memory of a shard that is these ascending blocks of the training set, and cuts it into
 * tiles if it does not fit. `listed` is as for shard_demand. */
int shard_plan(struct shard *self, const struct range *blocks, int count, int64_t listed,
               struct budget *budget, struct error *err);

/* Hands the back end a set that stays unchanged while it is in use, in place of any earlier one. */
int shard_load(struct shard *self, const struct series_set *set, struct error *err);

/* Reads and loads one of the tiles, unless it is the loaded one. */
int shard_load_tile(struct shard *self, int64_t index, struct error *err);

/* Reads `rows` of any source, or copies them if this shard holds them. Free the set even on
 * failure.
 */
int shard_read(struct shard *self, struct source *source, struct range rows, struct series_set *set,
               struct error *err);

/* Compares a batch with the shard, at the radius and parameters that the preparation's metric has
 * now. With a `grid`, a query instead gets a list for each of its settings (kernels/grid_search.h).
 */
int shard_compare(struct shard *self, const struct batch *batch, const struct parameter_grid *grid,
                  struct error *err);

void shard_close(struct shard *self);

#endif
