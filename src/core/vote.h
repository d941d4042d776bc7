/* vote.h - from neighbours to a predicted class. */
#ifndef CORE_VOTE_H
#define CORE_VOTE_H
#include <stdint.h>

#include "core/labels.h"
#include "core/topk.h"

/* The commonest class among the first k neighbours; of tied classes, the one with the nearest
 * member. `tally` has a zero for each class, before and after. */
int64_t vote(const struct neighbor *list, int64_t k, const struct labels *labels, double *tally);

#endif
