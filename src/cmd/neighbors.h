/* neighbors.h - the k nearest of every query, merged over the ranks. All of this is collective. */
#ifndef CMD_NEIGHBORS_H
#define CMD_NEIGHBORS_H
#include "cmd/experiment.h"

struct found {
    struct range rows;
    struct neighbor *lists;           /* for each query in turn */
    const struct series_set *queries; /* if the search asks for them */
};

struct neighbor_search {
    struct input *queries;
    int64_t k;
    const int32_t *folds; /* by id; needed if the queries are the training set */
    int64_t radii;        /* above 0: a list for each radius below this, in place of one */
    bool needs_queries;
    /* Called on every rank for each batch in turn. Its status need not be the same on all. */
    int (*consume)(void *context, const struct found *, struct error *);
    void *context;
};

/* Gives each training series a fold of its own. The caller frees them. Not collective. */
int neighbors_own_folds(const struct experiment *experiment, int32_t **folds, struct error *err);

/* Refuses a k above the candidates that some query has. Not collective. */
int neighbors_check_k(const struct experiment *experiment, int64_t k, int64_t largest_fold,
                      struct error *err);

/* Whether each pair is best computed once, for the lists of both its series. Not collective. */
bool neighbors_meet_once(const struct experiment *experiment, int64_t k);

int neighbors_find(struct experiment *experiment, int rc, const struct neighbor_search *search,
                   struct error *err);

#endif
