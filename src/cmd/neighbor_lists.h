/* neighbor_lists.h - what the two ways of finding neighbours share. */
#ifndef CMD_NEIGHBOR_LISTS_H
#define CMD_NEIGHBOR_LISTS_H
#include "cmd/neighbors.h"

enum { BATCH_ENTRIES = 1 << 19 };

struct batch lists_batch(const struct experiment *experiment, const struct neighbor_search *search,
                         const struct series_set *queries, struct neighbor *lists);

/* Collective. Sets `*agreed` if every rank knows of the failure. */
int lists_merge_and_consume(struct experiment *experiment, int rc,
                            const struct neighbor_search *search, const struct found *found,
                            bool *agreed, struct error *err);

bool lists_are_limited_together(const struct experiment *experiment);

/* Collective. Every rank learns the k-th best cost that all together have found for each list.
 * `spare` is as large as the lists, and gets them merged. */
int lists_share_limits(struct job *job, int rc, const struct neighbor *lists, int64_t count,
                       int64_t k, struct neighbor *spare, double *limits, struct error *err);

/* Collective. Computes each pair of one set once; see neighbors_once.c. */
int neighbors_find_once(struct experiment *experiment, int rc, const struct neighbor_search *search,
                        struct error *err);

#endif
