/* training.h - a rank's shard of the training set, as features on its device.
 *
 * Features that do not fit together go in tiles, which are read and encoded again for each use. */
#ifndef ALGO_LINEAR_TRAINING_H
#define ALGO_LINEAR_TRAINING_H
#include "algo/linear/coefficients.h"
#include "algo/linear/encoder.h"
#include "run/source.h"

/* The usual size of a batch of series, and of the sums of a round of test series. */
enum { LINEAR_BATCH_BYTES = 16 << 20 };

struct training {
    struct context *context;
    struct encoder *encoder;
    struct source *train, *test; /* one is NULL, if the run only fits or only predicts */
    struct preparation preparation;
    struct coefficients model;

    struct engine *engine;
    struct features *matrix;
    int64_t capacity; /* rows of the matrix */
    int64_t batch;    /* series that are read at a time */
    bool has_tiles;

    /* In a dry run, these are of a sample that stands in for the whole set. */
    struct range ids;
    int64_t count;   /* series on all ranks */
    int32_t *labels; /* of all those */
};

/* Collective, once the device is open and the model has its shape. Plans the memory, of which the
 * solver takes `solver_bytes`, and opens the matrix. */
int training_plan(struct training *self, double solver_bytes, struct error *err);

/* Collective. Surveys the sets. With a training set, fits the encoder and gives every rank the
 * labels. */
int training_survey(struct training *self, struct error *err);

/* Collective. Encodes the shard, and sets the model's means and scales. */
int training_standardise(struct training *self, struct error *err);

/* Local, after standardising. Calls `visit` while the matrix starts with the series `ids`, for each
 * tile in turn. */
typedef int tile_visitor(struct training *, struct range ids, void *state, struct error *);
int training_visit(struct training *self, tile_visitor *visit, void *state, struct error *err);

/* Its series; a source that the run lacks has none. */
static inline int64_t training_count_of(const struct source *source)
{
    return source ? source_shape(source)->count : 0;
}

/* The series of the largest shard, also in a dry run. */
static inline int64_t training_shard_size(const struct training *self)
{
    return ceil_div(training_count_of(self->train), self->context->partition.shards);
}

/* Of one product of a row with every class, in the units of metric_pair_work. */
static inline double training_product_work(const struct training *self)
{
    const double work_per_term = 4;
    return work_per_term * (double)self->model.columns * (double)self->model.classes;
}

/* Of encoding and scoring one series. */
static inline double training_series_work(const struct training *self)
{
    return self->encoder->work + training_product_work(self);
}

void training_close(struct training *self);

#endif
