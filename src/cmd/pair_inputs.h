/* pair_inputs.h - the one or two sets that classify, knn, matrix and join compare. */
#ifndef CMD_PAIR_INPUTS_H
#define CMD_PAIR_INPUTS_H
#include "algo/pairs/comparison.h"
#include "cmd/job.h"

/* It must not be moved while it is open. */
struct pair_inputs {
    struct source train;
    struct source *test;  /* NULL within one set */
    struct metric metric; /* at the first radius asked for */
    bool has_no_metric;   /* the algorithm took no distances, so the result names none */
    struct source test_source;
};

/* Collective, and returns the same on every rank. `test` may be empty. Close the inputs even on
 * failure. */
int pair_inputs_open(struct pair_inputs *self, struct job *job, struct names train,
                     struct names test, struct error *err);

/* The same for the operands A [B], of which the last is the training set. */
int pair_inputs_open_operands(struct pair_inputs *self, struct job *job, struct error *err);

/* The test set, or without one the training set. */
static inline const struct source *pair_inputs_queries(const struct pair_inputs *self)
{
    return self->test ? self->test : &self->train;
}

/* Once the algorithm has run: records the metric and the sets in the result. */
int pair_inputs_describe(const struct pair_inputs *self, struct job *job, struct error *err);

void pair_inputs_close(struct pair_inputs *self);

/* Adds the pairs computed, and how they were settled, to the summary. */
void pair_figures_report(const struct pair_figures *figures, struct job *job);

#endif
