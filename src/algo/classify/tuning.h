/* tuning.h - choosing k, the radius or a metric's parameters by leave-one-out on the training set.
 */
#ifndef ALGO_CLASSIFY_TUNING_H
#define ALGO_CLASSIFY_TUNING_H
#include "algo/classify/validation.h"

/* -k auto tries every k up to this. */
enum { LARGEST_TUNED_K = 25 };

/* Checkpoints store these as they are. */
union tuning_score {
    int64_t correct;
    double squared_error;
};

/* A zeroed one tunes nothing. */
struct tuner {
    struct comparison *comparison;
    const struct classify_parameters *parameters;
    struct parameter_grid grid;
    struct range k;
    struct folds folds;         /* that are left out in turn */
    bool borrows_folds;         /* they are the cross-validation's */
    union tuning_score *scores; /* [setting][k] */
};

/* Collective, before comparison_start. `outer` are the folds that will be scored, or none. Close
 * the tuner even on failure, and only after the last pass. */
int tuner_plan(struct tuner *self, struct comparison *comparison,
               const struct classify_parameters *parameters, const struct folds *outer,
               struct error *err);

double tuner_bytes(const struct tuner *self);

/* Collective. Of equally good choices it takes the least k, and then the grid's first setting. Only
 * rank 0 uses the ballot. */
int tuner_choose(struct tuner *self, const struct ballot *ballot, struct tuning_choice *choice,
                 struct error *err);

void tuner_close(struct tuner *self);

#endif
