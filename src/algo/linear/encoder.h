/* encoder.h - how a linear classifier turns series into features. */
#ifndef ALGO_LINEAR_ENCODER_H
#define ALGO_LINEAR_ENCODER_H
#include "kernels/features.h"
#include "mpi/team.h"

/* Each classifier's own state starts with this struct. */
struct encoder {
    const char *name; /* as for --classifier */
    int64_t features;
    int64_t pooled; /* so many consecutive features are divided by one common deviation */
    bool may_use_ridge;
    int64_t state_size;  /* the numbers that it learns from the training set */
    double work;         /* to encode a series, in the units of metric_pair_work */
    double bytes;        /* of host memory, besides a batch */
    double thread_bytes; /* for each thread */

    /* Local. Sees each series of the rank's shard once, before any is encoded. */
    int (*observe)(struct encoder *, const struct series_set *, struct error *);
    /* Collective. Combines what the ranks have observed. */
    int (*combine)(struct encoder *, struct team *, struct error *);
    /* Local. Fills rows of the matrix, and may take as many bytes as the series. Columns beyond the
     * features get 0. */
    int (*encode)(const struct encoder *, const struct series_set *, struct features *,
                  int64_t first_row, struct error *);
    /* Local. These copy what it has learnt. Restoring takes the place of observing and combining.
     */
    void (*save)(const struct encoder *, double *state);
    void (*restore)(struct encoder *, const double *state);
};

static inline int64_t encoder_columns(const struct encoder *encoder)
{
    return round_up(encoder->features, FEATURE_ALIGNMENT);
}

#endif
