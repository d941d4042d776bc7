/* experiment.h - what classify, knn, matrix and join share: inputs, a rank's shard, and its device.
 *
 * Functions that take `rc`, and experiment_open, are collective. */
#ifndef CMD_EXPERIMENT_H
#define CMD_EXPERIMENT_H
#include "cmd/input.h"
#include "cmd/outlook.h"
#include "kernels/backend.h"

/* Within one set, a shard meets itself in so many slices of rows. */
enum { DIAGONAL_SLICES = 32 };

struct tile_of_shard {
    struct range ids, columns;
};

struct experiment {
    struct job *job;
    struct input train, test;
    struct input *queries;   /* the test set, or without one the training set */
    struct metric metric;    /* with the radius now in use */
    struct range own;        /* the ids that the shard's columns have in lists */
    struct series_set shard; /* or with tiles, the one that is loaded */
    struct tile_of_shard *tiles;
    int64_t tile_count, loaded_tile; /* there are none if the shard is held whole */
    struct engine *engine;
    uint64_t pairs; /* that this rank has computed */

    struct outlook outlook;

    struct progress progress;
    int pass, passes; /* over the queries, as with several radii */
    struct reached {
        int64_t pass, queries; /* that are done with, in that pass */
        int64_t is_touring;    /* 1 if the checkpoint has that pass's areas instead */
    } reached;
};

/* Opens the inputs, and checks what their shapes show. Close the experiment even on failure. */
int experiment_open(struct experiment *self, struct job *job, struct names train, struct names test,
                    struct error *err);

/* The same for operands A [B]: the last is the training set. */
int experiment_open_operands(struct experiment *self, struct job *job, struct error *err);

static inline bool experiment_is_one_set(const struct experiment *self)
{
    return self->queries == &self->train;
}

/* Whether a pair of the training set need be computed in one order only. */
static inline bool experiment_is_symmetric(const struct experiment *self)
{
    return experiment_is_one_set(self) && !self->metric.rotate;
}

/* Opens the device, checks every sample, and loads the shard. `result` is told what is compared. */
int experiment_start(struct experiment *self, int rc, struct result *result, struct error *err);

/* Its parts, for a command that deals out the series in its own way. */
struct preparation experiment_preparation(const struct experiment *self, bool surveys);
int experiment_conclude_reading(struct experiment *self, int rc, struct result *result,
                                struct error *err);
int experiment_open_device(struct experiment *self, int rc, struct error *err);

/* Of a rank, if every pair were computed; in the units of metric_pair_work. */
double experiment_work(const struct experiment *self);

/* How many of `input`'s series to take at a time: at most `most`, and the same on every rank. */
int experiment_batch_size(const struct experiment *self, int rc, const struct input *input,
                          int64_t most, int64_t *size, struct error *err);

/* The same for the rows of a diagonal block, which go in thin slices so that few pairs repeat. */
int64_t experiment_diagonal_rows(const struct experiment *self, int64_t size);

/* The first of `rows` that make a batch of at most `size`. */
struct range experiment_take(const struct experiment *self, const struct input *input,
                             struct range rows, int64_t size);

/* Free the set even on failure. */
int experiment_read(struct experiment *self, struct input *input, struct range rows,
                    struct series_set *set, struct error *err);

/* The same where all ranks want the same batch. Each reads a part, and passes it to the others. */
int experiment_read_together(struct experiment *self, int rc, struct input *input,
                             struct range rows, struct series_set *set, struct error *err);

/* Compares at the experiment's radius, and counts the pairs. */
int experiment_compare(struct experiment *self, const struct batch *batch, struct error *err);

/* The same as engine_compare_radii does. */
int experiment_compare_radii(struct experiment *self, const struct batch *batch, int64_t radii,
                             struct error *err);

/* `done` is of the current pass. */
void experiment_show(struct experiment *self, double done);

/* The same, of what earlier runs did. */
void experiment_skip(struct experiment *self, double done);

/* Reports the pairs computed. */
int experiment_finish(struct experiment *self, int rc, struct error *err);

void experiment_close(struct experiment *self);

#endif
