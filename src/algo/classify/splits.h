/* splits.h - prediction by one whole run for each split into a training part and a test part.
 *
 * A model, and k-NN that is tuned or resampled, must never see the series that it is scored on. So
 * each fold of each resample gets its two parts as sources of their own. */
#ifndef ALGO_CLASSIFY_SPLITS_H
#define ALGO_CLASSIFY_SPLITS_H
#include "algo/classify/interface.h"

/* As classify_run, but without permutations. */
int splits_run(struct context *context, const struct classify_parameters *parameters,
               struct source *train, struct source *test, const struct classify_sink *sink,
               struct classify_figures *figures, struct error *err);

#endif
