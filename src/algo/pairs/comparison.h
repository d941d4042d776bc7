/* comparison.h - every query against every training series: what k-NN, the matrix and the join
 * share. The ranks of each query group shard the training set. */
#ifndef ALGO_PAIRS_COMPARISON_H
#define ALGO_PAIRS_COMPARISON_H
#include "algo/pairs/shard.h"
#include "run/device.h"
#include "run/pass.h"
#include "run/rank_grid.h"

/* Shards and blocks begin at multiples of these numbers of series. */
struct alignment {
    int64_t rows, columns; /* of the queries, and of the training set */
};

static const struct alignment NO_ALIGNMENT = {1, 1};

/* It must not be moved while it is open. */
struct comparison {
    struct context *context;
    struct source *train, *queries; /* the same source within one set */
    const struct sink *sink;
    struct metric metric; /* with the radius and parameters now in use */
    struct shard shard;
    struct device_opening opening; /* of the shard's engine */
    bool has_device;               /* comparison_open_device has been called */
    struct alignment alignment;
    bool tunes; /* the training set is first compared with itself at every setting of a grid */

    int pass, passes; /* over the queries: the current one, and how many, as with several radii */
    /* Where a resumed run goes on. Checkpoints store this struct as it is. */
    struct comparison_cursor {
        int64_t pass, queries; /* that are finished, in that pass */
        int64_t has_areas; /* 1 if the pass is recorded as areas instead; see block_iterator.h */
    } cursor;
};

/* The work that all ranks did in this run. */
struct pair_figures {
    uint64_t pairs, pairs_busiest_rank;
    struct pruning_figures pruning;
};

/* Local. Checks that the shapes suit the metric. With NULL `queries`, the training set is compared
 * with itself. Close the comparison even on failure. */
int comparison_open(struct comparison *self, struct context *context, const struct metric *metric,
                    struct source *train, struct source *queries, const struct sink *sink,
                    struct error *err);

/* Collective. Opens the device, forms the query groups, surveys both sets, takes up any checkpoint,
 * and loads the shard. A dry run loads only a sample, shaped for lists of `k` and for `settings` of
 * a parameter grid at once, or 0. */
int comparison_start(struct comparison *self, int64_t k, int64_t settings, struct error *err);

/* Collective. The two halves of comparison_start. The first starts the device and arranges the
 * ranks. */
int comparison_arrange(struct comparison *self, struct error *err);
int comparison_load(struct comparison *self, int64_t k, int64_t settings, struct error *err);

/* Local, between those halves, and the same on every rank. Within one set, give equal numbers. */
void comparison_align(struct comparison *self, struct alignment alignment);

/* Collective. Ends an algorithm: all ranks agree on `rc`, and get the figures. */
int comparison_finish(struct comparison *self, int rc, struct pair_figures *figures,
                      struct error *err);

void comparison_close(struct comparison *self);

static inline bool comparison_is_one_set(const struct comparison *self)
{
    return self->queries == self->train;
}

/* Whether each pair need be computed in one order only. */
static inline bool comparison_is_symmetric(const struct comparison *self)
{
    return comparison_is_one_set(self) && metric_traits(&self->metric)->is_symmetric &&
           !self->metric.rotate;
}

/* The work of an average pair at one shift, in the units of metric_pair_work. */
static inline double comparison_pair_work(const struct comparison *self)
{
    return metric_pair_work(&self->metric, source_shape(self->train), source_shape(self->queries));
}

/* The circular shifts at which each pair is compared. */
static inline double comparison_shifts(const struct comparison *self)
{
    return self->metric.rotate ? (double)source_shape(self->train)->max_length : 1;
}

/* The series in a shard, if the ranks had equal numbers. */
static inline int64_t comparison_shard_size(const struct comparison *self)
{
    return ceil_div(source_shape(self->train)->count, self->context->partition.shards);
}

/* One rank's work in one pass, if every pair is computed in both orders. */
double comparison_work(const struct comparison *self);

/* The current pass's part of the run's progress. */
static inline struct progress_span comparison_progress(const struct comparison *self)
{
    return (struct progress_span){(double)self->pass / self->passes,
                                  (double)(self->pass + 1) / self->passes};
}

/* The steps of comparison_start, for an algorithm that distributes the series in its own way. */

/* How to read either set for the first time. */
struct preparation comparison_survey(const struct comparison *self);

/* Collective. A second call does nothing. */
int comparison_open_device(struct comparison *self, struct error *err);

/* Collective. Arranges the ranks in query groups, for a job that keeps a label, a fold or a length
 * for `listed` series. The device need not be open. */
int comparison_form_groups(struct comparison *self, int64_t listed, struct error *err);

/* Collective. Once each training series has been surveyed by one rank of every query group, and
 * each query by one rank of all: checks the magnitudes, and takes up any checkpoint. */
int comparison_conclude_survey(struct comparison *self, struct error *err);

/* Local, in a dry run, once the shard is planned. Loads the first series of the training set in its
 * place, and adds the time of reading both sets to the forecast. */
int comparison_load_sample(struct comparison *self, int64_t k, int64_t settings, struct error *err);

#endif
