/* shard.h - a rank's part of the training set, on its back end.
 *
 * A shard that fits the rank's memory is loaded once. A larger one is cut into tiles, which are
 * read and loaded in turn for every batch. Its series are the "columns" of a comparison, numbered
 * from 0. Functions are local unless they are called collective. */
#ifndef ALGO_PAIRS_SHARD_H
#define ALGO_PAIRS_SHARD_H
#include "core/parameter_grid.h"
#include "run/budget.h"
#include "run/resident.h"

struct shard_tile {
    struct range ids;     /* in the training set */
    struct range columns; /* in the shard */
};

/* A shard that stays after the run. The back end points to these copies of the sets. */
struct resident_shard {
    struct resident base;
    struct series_set loaded, sample;
    bool is_fed;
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
    uint64_t pairs;         /* compared so far */
    double work_per_second; /* of its comparisons so far, in a run that stops unsaved; or 0 */
    struct resident_shard *resident; /* NULL unless the shard is to stay */
};

static inline bool shard_is_on_host(const struct shard *self)
{
    return !self->tiles && !self->is_fed;
}

/* Whether the source's slot holds the shard, and so owns its engine and sets. */
static inline bool shard_is_resident(const struct shard *self)
{
    return self->resident && *self->source->resident == &self->resident->base;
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

/* Reads `rows` of any source. If the host holds them in this shard, the set is a view of those, and
 * must not be written. Free the set even on failure. */
int shard_read(struct shard *self, struct source *source, struct range rows, struct series_set *set,
               struct error *err);

/* As pass_first_speed, for comparisons with this shard. */
double shard_first_speed(const struct shard *self);

/* Whether shard_compare cuts a long batch into slices of columns, to stop in time. */
bool shard_slices_columns(const struct shard *self);

/* Compares a batch with the shard, at the radius and parameters that the preparation's metric has
 * now. With a `grid`, a query instead gets a list for each of its settings (kernels/grid_search.h).
 */
int shard_compare(struct shard *self, const struct batch *batch, const struct parameter_grid *grid,
                  struct error *err);

/* Collective, for a source with a slot. Takes up the shard that an earlier run left there and
 * begins its opening, as resident_resume does; or else prepares to leave one. */
int shard_resume(struct shard *self, double work, struct device_opening *opening,
                 struct error *err);

/* `set` is the shard's `loaded` or `sample`. Returns it at an address that lasts as long as the
 * engine. */
const struct series_set *shard_lasting(struct shard *self, const struct series_set *set);

void shard_close(struct shard *self);

#endif
