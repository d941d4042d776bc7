/* validation.h - holding series out of the training set. Both functions are collective. */
#ifndef CMD_VALIDATION_H
#define CMD_VALIDATION_H
#include "cmd/neighbors.h"
#include "core/vote.h"

/* Deals the training set into the folds that the options ask for, and checks that each series has k
 * candidates. Every rank gets *folds, and frees them. */
int validation_folds(struct experiment *experiment, int rc, int64_t k, int32_t **folds,
                     int64_t *count, struct error *err);

/* Sets the experiment's radius to the smallest that classifies the training set best by
 * leave-one-out. Given folds that keep groups whole, it leaves out those instead. Only rank 0 uses
 * the ballot. The caller frees `*correct`, which checkpoints keep. */
int validation_choose_radius(struct experiment *experiment, int rc, const struct ballot *ballot,
                             int64_t k, const int32_t *grouped_folds, int64_t **correct,
                             struct error *err);

#endif
