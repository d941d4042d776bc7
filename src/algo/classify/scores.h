/* scores.h - how good the predictions were. All of it is on rank 0. */
#ifndef ALGO_CLASSIFY_SCORES_H
#define ALGO_CLASSIFY_SCORES_H
#include "core/labels.h"
#include "run/context.h"

/* With more classes than this in either set, no confusion matrix is kept. */
enum { MOST_CONFUSED_CLASSES = 100 };

struct tally {
    int64_t right, total;
};

/* Running sums of a regression. */
struct errors {
    double count, absolute, squared;
    double target_mean, target_squares; /* the latter of the differences from that mean */
};

/* The scores of one setting: its errors for a regression, and otherwise the rest. */
struct scores {
    struct tally all, *by_class, *by_fold, *by_resample;
    int64_t *confusion; /* [true class][known class], or NULL */
    struct errors errors;
};

/* A zeroed one scores nothing. It must not be moved. */
struct scoreboard {
    const struct labels *known, *truth; /* the training set's labels, and the queries' */
    int64_t folds, resamples;
    int settings;
    double *targets;      /* for regression: each class of `truth` as a number */
    struct labels pooled; /* `truth`, if that is of two sets */
    struct scores *each;  /* setting */
};

/* Sets `*targets` to each class of the set `name` as a number. The caller frees them. */
int scores_read_targets(const struct labels *labels, const char *name, double **targets,
                        struct error *err);

/* Makes `each` for a scoreboard that has the other members. Free it even on failure. */
int scoreboard_open(struct scoreboard *self, struct error *err);

double scoreboard_bytes(const struct scoreboard *self);

/* Makes the scores part of the checkpoints. */
int scoreboard_track(struct scoreboard *self, struct context *context, struct error *err);

void scoreboard_free(struct scoreboard *self);

struct outcome {
    int64_t query, fold, resample;
    int64_t predicted; /* a known class */
};

void scoreboard_add(struct scoreboard *self, int setting, struct outcome outcome);

void errors_add(struct errors *self, double target, double prediction);

/* Of the accuracies of some parts, unweighted, with divisor n. */
struct spread {
    double mean, deviation;
};

/* Shares from 0 to 1. */
struct accuracy {
    double overall;
    double balanced; /* the mean over the true classes */
    struct spread folds, resamples;
};

struct accuracy scoreboard_accuracy(const struct scoreboard *self, int setting);

struct regression_fit {
    double rmse, mae, r2;
};

/* If all targets are equal, r2 is 1 for a perfect fit and 0 for any other. */
struct regression_fit errors_fit(const struct errors *self);

#endif
