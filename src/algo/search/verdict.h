/* verdict.h - the decoy check's decision on each candidate, once the excerpts have been scored.
 * docs/significance.md gives the rules. */
#ifndef ALGO_SEARCH_VERDICT_H
#define ALGO_SEARCH_VERDICT_H
#include "algo/search/likeness.h"

/* All of it is the same on every rank. */
struct evidence {
    const struct series_score *scores; /* of every query, and then of every excerpt */
    const struct likeness *likenesses; /* likewise */
    const uint64_t *candidates;        /* how many each query has */
    const bool *is_exempt;             /* for each query */
    const bool *is_control;            /* for each excerpt; see controls.h */
    const double *p;                   /* of each bin, from the other decoys */
};

/* Collective. Drops from this rank's `candidates` those that fail. `unrivalled` gets the number of
 * queries that have a candidate and are not exempt, and that beat every excerpt. */
int verdict_apply(const struct search *search, const struct evidence *evidence,
                  struct matches *candidates, int64_t *unrivalled, struct error *err);

#endif
