/* classify.h - classification or regression of a test set, or by cross-validation. */
#ifndef ALGO_CLASSIFY_CLASSIFY_H
#define ALGO_CLASSIFY_CLASSIFY_H
#include "algo/classify/interface.h"

/* Collective, and returns the same on every rank. With a NULL `test` it cross-validates. Only rank
 * 0 needs the labels. Free the figures even on failure, and before closing the sources. */
int classify_run(struct context *context, const struct classify_parameters *parameters,
                 struct source *train, struct source *test, const struct classify_sink *sink,
                 struct classify_figures *figures, struct error *err);

void classify_figures_free(struct classify_figures *figures);

#endif
