/* fit_predict.h - the steps that the linear classifiers share, from the sources to the sink. */
#ifndef ALGO_LINEAR_FIT_PREDICT_H
#define ALGO_LINEAR_FIT_PREDICT_H
#include "algo/classify/model.h"
#include "algo/linear/encoder.h"

/* Local. Refuses sets whose series do not all have the same channels and length. */
int linear_check_shapes(const char *classifier, const struct source *train,
                        const struct source *test, struct error *err);

/* As a model_runner, for sets that have passed that check. */
int linear_fit_predict(struct context *context, const struct model_parameters *parameters,
                       struct encoder *encoder, struct source *train, struct source *test,
                       const struct model_sink *sink, char description[MODEL_DESCRIPTION_SIZE],
                       struct error *err);

#endif
