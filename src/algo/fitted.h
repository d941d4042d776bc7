/* fitted.h - the two halves of a model_runner, for a caller that keeps the model between runs.
 *
 * A model is a set of series, so any source can bring it back. Its classes are in the order of
 * label_compare, and a prediction gives a place in that order. Neither half takes checkpoints, or
 * makes a dry run. */
#ifndef ALGO_FITTED_H
#define ALGO_FITTED_H
#include "algo/classify/model.h"

/* Its callback is called once, on rank 0. */
struct fitted_sink {
    void *state;
    /* `classes` has, for each place, the class among the training source's labels. */
    int (*take)(void *state, const struct series_set *model, const int64_t *classes,
                struct error *);
};

/* Both are collective, and return the same on every rank. */
typedef int model_fitter(struct context *, const struct model_parameters *, struct source *train,
                         const struct fitted_sink *, struct error *);

/* Sets *classes to their number before the sink gets a prediction. */
typedef int model_applier(struct context *, const struct model_parameters *, struct source *model,
                          struct source *test, const struct model_sink *, int64_t *classes,
                          struct error *);

#endif
