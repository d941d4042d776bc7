/* permutations.h - a permutation test of k-NN's accuracy.
 *
 * Neighbours do not depend on labels, so rank 0 keeps every query's list, and a permutation only
 * repeats the votes. */
#ifndef ALGO_CLASSIFY_PERMUTATIONS_H
#define ALGO_CLASSIFY_PERMUTATIONS_H
#include "algo/classify/interface.h"

/* Without permutations in the parameters, all its functions do nothing. */
struct permuter {
    const struct comparison *comparison;
    const struct classify_parameters *parameters;
    const int32_t *folds;   /* NULL with a test set */
    int64_t stride;         /* entries from one list to the next */
    struct neighbor *lists; /* on rank 0 */
    /* Checkpoints store this struct as it is. Only rank 0 has the sums. */
    struct {
        int64_t done, as_good, correct; /* permutations, and predictions in all */
    } counts;
};

/* For lists of at most `k`. */
struct permuter permuter_for(const struct comparison *comparison,
                             const struct classify_parameters *parameters, const int32_t *folds,
                             int64_t k);

/* The memory that it will take on rank 0. */
double permuter_bytes(const struct permuter *self);

/* Collective, before the first pass. Close it even on failure. */
int permuter_open(struct permuter *self, struct error *err);

/* On rank 0. */
void permuter_keep(struct permuter *self, int64_t query, const struct neighbor *list, int64_t k);

/* Collective, once every list is kept. Rank 0 tests the first setting of the scores. */
int permuter_run(struct permuter *self, const struct ballot *ballot, int64_t k,
                 const struct scoreboard *scores, struct permutation_test *test, struct error *err);

void permuter_close(struct permuter *self);

#endif
