/* crew.h - a GPU and CPU threads at work on one grid.
 *
 * Tasks wait in a queue, sorted by their work. The GPU takes its heavy end and the threads its
 * light end. Pairs are listed in rounds of bounded size, and come out in the grid's order. */
#ifndef KERNELS_CREW_H
#define KERNELS_CREW_H
#include "kernels/backend.h"

struct crew {
    struct joiner *gpu, *cpu; /* one may be NULL */
    int threads;
    double gpu_share;    /* of the work; NaN for whatever it gets to first */
    int64_t round_pairs; /* a round has more only for a single point */

    struct join_task *tasks; /* by position */
    int64_t task_count;
    struct pair_counts counts;
    uint64_t candidates, pairs;
};

/* Builds the grid on `engine`. If that is a GPU, `helper` is the CPU back end or NULL. Set the
 * crew's threads, share and round first, and close it even on failure. */
int crew_open(struct crew *crew, struct engine *engine, struct engine *helper, struct grid *grid,
              const struct series_set *a, const struct series_set *b, struct error *err);

/* Told the share of the work that is done. It may be NULL. */
typedef void crew_watcher(void *context, double done);

/* Counts the pairs whose first point is among the first `owned` positions. */
int crew_count(struct crew *crew, int64_t owned, crew_watcher *watch, void *context,
               struct error *err);

typedef int found_consumer(void *context, const void *found, struct range places, struct error *);

/* Lists the pairs that were counted. `consume` may be NULL. */
int crew_list(struct crew *crew, found_consumer *consume, crew_watcher *watch, void *context,
              struct error *err);

void crew_close(struct crew *crew);

#endif
