/* pace.h - long work in slices of about a second, between which the ranks can stop and save.
 *
 * Work is in the units of metric_pair_work. Where pruning decides it, it is the most there can be.
 */
#ifndef CMD_SEARCH_PACE_H
#define CMD_SEARCH_PACE_H
#include "cmd/checkpoint.h"
#include "cmd/search/search.h"

/* What is left may be so many times a slice, so that no small one comes last. */
static const double PACE_LEEWAY = 1.5;

struct paced {
    enum leg leg;
    double most_work; /* of one rank; the same on all */
    /* Does about so much work, or the least that makes sense. `*done` is 0 if none was left. */
    int (*slice)(void *context, double allowed, double *done, struct error *);
    progress_saver *save;
    void *context;
};

/* Collective. If the work is surely brief, no limit is set, the ranks do not meet, and the status
 * is this rank's own. */
int pace_run(struct search *search, int rc, const struct paced *work, struct error *err);

/* How long a slice should take; infinite if nothing can come between two. */
double pace_seconds(const struct search *search);

#endif
