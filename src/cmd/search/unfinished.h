/* unfinished.h - a batch that was stopped midway, in a checkpoint.
 *
 * All ranks are at one leg. Tiles are known by their number in the whole subject, and matches by
 * their position, so any ranks can take them up. Functions that take `rc` are collective. */
#ifndef CMD_SEARCH_UNFINISHED_H
#define CMD_SEARCH_UNFINISHED_H
#include "cmd/search/sweep.h"

/* Saves where the work is, and the matches so far, if not NULL. */
int unfinished_save(struct search *search, int rc, enum leg leg, struct range queries,
                    const struct matches *found, struct error *err);

/* The same for a sweep, with its limits and the tiles that are no longer wanted. */
int unfinished_save_sweep(const struct sweep *sweep, int rc, enum leg leg, struct error *err);

/* Learns what the checkpoint has. */
int unfinished_open(struct search *search, int rc, struct error *err);

/* The leg at which the work that is next was saved, if it was. */
enum leg unfinished_leg(const struct search *search);

/* For a sweep that has just started. It does nothing unless one of its legs was saved. */
int unfinished_restore_sweep(struct sweep *sweep, int rc, struct error *err);

/* Each rank gets the matches that it owns among those of `queries`, or without them all. */
int unfinished_restore_found(struct search *search, int rc, const struct range *queries,
                             struct matches *found, struct error *err);

/* The same for any part. */
int unfinished_put_matches(struct job *job, int rc, const char *part, const struct matches *list,
                           struct error *err);
int unfinished_read_matches(struct search *search, int rc, const char *part,
                            const struct range *queries, struct matches *list, struct error *err);

#endif
