/* decoys.h - searches that can find nothing true, to show how good a match gets by chance. */
#ifndef CMD_SEARCH_DECOYS_H
#define CMD_SEARCH_DECOYS_H
#include "cmd/search/search.h"

/* Settles the kind in the request, and warns of data on which that kind is known to fail. */
int decoys_choose(struct search *search, struct error *err);

/* How many decoys each query has. */
int64_t decoys_for_each(const struct search *search);

void decoys_report(const struct search *search);

/* Makes the queries to search with: `batch` counts through each query's decoys in turn. Free the
 * set even on failure. */
int decoys_make(const struct search *search, struct range batch, struct series_set *decoys,
                struct error *err);

#endif
