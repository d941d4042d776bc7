/* controls.h - choosing the excerpts that serve as the queries' null.
 *
 * An excerpt that is unlike every query, such as one across a jump in a smooth recording, can match
 * far better than chance would let a query. Counting it would only hide true matches. The choice
 * ignores how well a series matched, so it favours no query. */
#ifndef ALGO_SEARCH_CONTROLS_H
#define ALGO_SEARCH_CONTROLS_H
#include "algo/search/scoring.h"

/* The memory that choosing takes for each query and excerpt. */
enum { CONTROLS_BYTES = 7 * sizeof(double) };

/* Collective. `scores` holds every query, and then every excerpt. Sets a flag for each excerpt, the
 * same on every rank. At least `fewest` stay, since p can be no smaller than one over their number.
 */
int controls_choose(struct search *search, const struct series_score *scores, const int64_t *places,
                    double fewest, bool *is_control, struct error *err);

#endif
