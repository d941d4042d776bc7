/* vote.h - from neighbours to a predicted class or number. */
#ifndef CORE_VOTE_H
#define CORE_VOTE_H
#include <stdint.h>

#include "core/labels.h"
#include "core/metric.h"
#include "core/topk.h"

enum weighting { VOTE_MAJORITY, VOTE_BY_DISTANCE };
enum tie_rule { TIES_NEAREST, TIES_SMALLEST };

struct ballot {
    enum weighting weighting;
    enum tie_rule ties;
    const struct metric *metric;
    const struct labels *labels;
    double *tally;   /* a zero for each class, before and after a vote */
    double *targets; /* for regression: each class as a number */
};

/* The class with the most weight among the first k neighbours. By distance a neighbour weighs one
 * over its distance; but if any is at distance 0, only those count. */
int64_t vote(const struct ballot *ballot, const struct neighbor *list, int64_t k);

/* Gives each class its share of that weight. */
void vote_shares(const struct ballot *ballot, const struct neighbor *list, int64_t k,
                 double *shares);

/* The mean of the first k neighbours' targets, with the same weights. */
double vote_mean(const struct ballot *ballot, const struct neighbor *list, int64_t k);

#endif
