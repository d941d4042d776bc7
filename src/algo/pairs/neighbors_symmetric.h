/* neighbors_symmetric.h - nearest neighbours within one set, computing each pair once.
 *
 * A pair goes into the lists of both its series, so every rank keeps a list for every series until
 * all pairs are done. Only then are the lists merged and consumed. */
#ifndef ALGO_PAIRS_NEIGHBORS_SYMMETRIC_H
#define ALGO_PAIRS_NEIGHBORS_SYMMETRIC_H
#include "algo/pairs/neighbor_lists.h"

/* Collective. The request has neither `grid` nor `trace`. */
int neighbors_find_symmetric(struct comparison *comparison, const struct neighbor_request *request,
                             struct error *err);

#endif
