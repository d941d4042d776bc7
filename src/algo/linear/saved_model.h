/* saved_model.h - a fitted linear model as one series of doubles.
 *
 * It has a head, what the encoder has learnt, the coefficients' block, and each class's place in
 * the order of the labels. Users keep these, so a later version must still read this layout. */
#ifndef ALGO_LINEAR_SAVED_MODEL_H
#define ALGO_LINEAR_SAVED_MODEL_H
#include "algo/fitted.h"
#include "algo/linear/training.h"

/* All that an encoder is made from. */
struct encoder_origin {
    struct shape train; /* of one length */
    uint64_t seed;
};

struct saved_model {
    const char *name; /* of its source */
    struct encoder_origin origin;
    int64_t classes, size;
    double *values;       /* free this */
    const double *places; /* set by restoring */
};

/* On rank 0, after fitting. */
int saved_model_deliver(const struct training *training, const struct encoder_origin *origin,
                        const struct fitted_sink *sink, struct error *err);

/* Local. Reads the model, and checks that this classifier fitted it with this normalisation. */
int saved_model_read(struct saved_model *self, struct source *source, const char *classifier,
                     const struct metric *metric, struct error *err);

/* Local, before the coefficients are made. Checks that the model has the encoder's size. */
int saved_model_check(const struct saved_model *self, const struct encoder *encoder,
                      struct error *err);

/* Local. Sets the encoder and the coefficients. */
int saved_model_restore(struct saved_model *self, struct training *training, struct error *err);

#endif
