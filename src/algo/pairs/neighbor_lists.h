/* neighbor_lists.h - a request for nearest neighbours, and what both ways of finding them share. */
#ifndef ALGO_PAIRS_NEIGHBOR_LISTS_H
#define ALGO_PAIRS_NEIGHBOR_LISTS_H
#include "algo/pairs/comparison.h"

/* The usual capacity (run/work_space.h) for the neighbours that the ranks merge at a time. */
enum { BATCH_ENTRIES = 1 << 19 };

/* The final lists of some consecutive queries. */
struct found {
    struct range rows;
    struct neighbor *lists;    /* for each query in turn */
    struct series_set queries; /* if the request has `trace`: the samples of this group's queries */
};

struct neighbor_request {
    struct source *queries;
    int64_t k;
    const int32_t *folds;              /* by id; needed if the queries are the training set */
    const struct parameter_grid *grid; /* or NULL; a query has a list for each of its settings */
    /* One of these gets the lists in turn. `consume` runs on rank 0. `trace` is collective, for a
     * caller that traces the warping path of every neighbour; it should get no more than
     * `traced_at_a_time` neighbours, or the query groups would trace one after another. */
    int (*consume)(void *state, const struct found *, struct error *);
    int (*trace)(void *state, const struct found *, struct error *);
    int64_t traced_at_a_time;
    void *state;
    int32_t fold_margin;   /* as in struct batch */
    bool wants_only_order; /* with `grid`: the consumer does not read the costs */
};

/* A batch of `queries` against the whole shard, with the request's k and folds. */
struct batch lists_batch(const struct comparison *comparison,
                         const struct neighbor_request *request, const struct series_set *queries,
                         struct neighbor *lists);

/* Collective. Merges the lists that the ranks of `team` have for `queries` queries, so that each
 * has the final ones. */
int lists_merge(const struct comparison *comparison, struct team *team,
                const struct neighbor_request *request, struct neighbor *lists, int64_t queries,
                struct error *err);

/* Whether `ranks` ranks with the same queries should share their limits on the way. Alone, a rank
 * knows only its own k-th best cost, and would prune less the more ranks there are. */
bool lists_share_their_limits(const struct comparison *comparison, int ranks);

/* Collective. Every rank learns the k-th best cost that `team` has found for each of `count`
 * lists. `merged` is as large as the lists, and gets them merged. */
int lists_share_limits(struct context *context, struct team *team, const struct neighbor *lists,
                       int64_t count, int64_t k, struct neighbor *merged, double *limits,
                       struct error *err);

#endif
