/* folds.h - assigning series to the folds of a cross-validation. */
#ifndef CORE_FOLDS_H
#define CORE_FOLDS_H
#include <stdbool.h>

#include "core/labels.h"
#include "core/random.h"

enum { LEAVE_ONE_OUT = -1 };

struct split {
    int64_t folds; /* or LEAVE_ONE_OUT */
    bool shuffles;
    uint64_t seed, stream; /* as in random_start */
};

/* Fills `folds` for each series. With `groups`, a group stays in one fold;
 * without, each class is spread evenly. A split that would leave a fold empty is ERR_INPUT. */
int folds_assign(const struct split *split, const struct labels *labels,
                 const struct labels *groups, int32_t *folds, struct error *err);

/* Splits a training set and a test set anew. `pooled` has the labels of the `training` series, and
 * then those of the test set. Each class keeps its number of training series. */
int folds_resample(const struct labels *pooled, int64_t training, struct random random,
                   int32_t *is_test, struct error *err);

#endif
