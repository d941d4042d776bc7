/* nearest.h - k-NN prediction from one search for neighbours, with any folds as a mask on it. */
#ifndef ALGO_CLASSIFY_NEAREST_H
#define ALGO_CLASSIFY_NEAREST_H
#include "algo/classify/interface.h"

/* As classify_run, but without a model, resamples or nested tuning. If the test set has no labels,
 * the figures hold nothing to free. */
int nearest_run(struct context *context, const struct classify_parameters *parameters,
                struct source *train, struct source *test, const struct classify_sink *sink,
                struct classify_figures *figures, struct error *err);

#endif
