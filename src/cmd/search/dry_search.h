/* dry_search.h - the samples of a search's dry run: some queries, on the start of the subject. */
#ifndef CMD_SEARCH_DRY_SEARCH_H
#define CMD_SEARCH_DRY_SEARCH_H
#include "cmd/dry_run.h"
#include "cmd/search/sweep.h"

/* Work is counted in positions times query samples. */
static const double FIRST_WORK = 1e7;

struct search_sampling {
    struct search *search; /* as a lone rank's */
    double ranks;
    int64_t samples;    /* of the subject, in which a tile may begin */
    int64_t typical;    /* query */
    struct shape posed; /* the sample's own records */
    double found;       /* matches or discoveries, that a query will have in the whole subject */
};

/* dry_scan.c */

/* Sets the search's allotment to suit the work, and returns the queries that go with it. */
struct range sampling_choose(struct search_sampling *self, double wanted, int64_t fewest);

/* These add a rank's time to the forecast. The first also gives its work for each second. */
int sampling_add_scan(struct search_sampling *self, struct forecast *forecast, double *rate,
                      struct error *err);

/* dry_matches.c: what follows the scan. The first also sets `found`. */
int sampling_add_matches(struct search_sampling *self, double scan_rate, struct forecast *forecast,
                         struct error *err);
int sampling_add_grading(const struct search_sampling *self, struct forecast *forecast,
                         struct error *err);

#endif
