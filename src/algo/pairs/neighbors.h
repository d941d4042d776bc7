/* neighbors.h - the k nearest training series of every query, merged over the ranks. */
#ifndef ALGO_PAIRS_NEIGHBORS_H
#define ALGO_PAIRS_NEIGHBORS_H
#include "algo/pairs/neighbor_lists.h"

/* Local. Gives each training series a fold of its own, which keeps it out of its own list. The
 * caller frees them. */
int neighbors_own_folds(const struct source *train, int32_t **folds, struct error *err);

/* Local. Refuses a k above the candidates that some query has, when a fold of `largest_fold` series
 * is held out. */
int neighbors_check_k(const struct comparison *comparison, int64_t k, int64_t largest_fold,
                      struct error *err);

/* Collective. Runs the comparison's next pass, unless an earlier run has finished it. */
int neighbors_find(struct comparison *comparison, const struct neighbor_request *request,
                   struct error *err);

/* Local, before comparison_start, with the same `k` and `settings`. Declares the lists' work space.
 */
void neighbors_declare(const struct comparison *comparison, int64_t k, int64_t settings);

#endif
