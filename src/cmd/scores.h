/* scores.h - how good a classification was, for the summary. */
#ifndef CMD_SCORES_H
#define CMD_SCORES_H
#include "cmd/job.h"

struct tally {
    int64_t right, total;
};

/* Of one k at one radius. */
struct scores {
    const struct labels *known, *truth;
    int64_t folds;
    struct tally all, *by_class, *by_fold;
    int64_t *confusion; /* [true class][known class]; NULL if there are too many to show */
};

/* Free the scores even on failure. */
int scores_start(struct scores *scores, const struct labels *known, const struct labels *truth,
                 int64_t folds, struct error *err);

/* Makes them part of the checkpoints. */
int scores_track(struct scores *scores, struct job *job, struct error *err);

void scores_add(struct scores *scores, int64_t query, int64_t fold, int64_t predicted);

/* The plain mean of the folds' accuracies. */
double scores_fold_mean(const struct scores *scores);

/* `suffix` ends each name. */
void scores_report(const struct scores *scores, struct job *job, const char *suffix);

int scores_report_confusion(const struct scores *scores, struct job *job, struct error *err);

void scores_free(struct scores *scores);

#endif
