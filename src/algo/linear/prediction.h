/* prediction.h - applying a fitted linear model to the test set, which all ranks share. */
#ifndef ALGO_LINEAR_PREDICTION_H
#define ALGO_LINEAR_PREDICTION_H
#include "algo/classify/model.h"
#include "algo/linear/training.h"
#include "run/pass.h"

struct prediction_request {
    const struct model_sink *sink;
    bool wants_probabilities;
    int64_t *finished; /* test series so far; a checkpoint tracks it */
    struct progress_span progress;
};

/* Collective. The test series take the training set's place in the matrix. */
int prediction_run(struct training *training, const struct prediction_request *request,
                   struct error *err);

#endif
