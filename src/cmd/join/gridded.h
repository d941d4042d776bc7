/* gridded.h - a join of points under Euclidean distance. Functions that take `rc` are collective.
 */
#ifndef CMD_JOIN_GRIDDED_H
#define CMD_JOIN_GRIDDED_H
#include "cmd/join/join.h"
#include "kernels/crew.h"

struct gridded {
    struct join *join;
    struct hand samples[2];
    struct lattice lattice;
    struct grid grid;
    int64_t owned; /* its first positions */
    struct engine *helper;
    struct crew crew;
};

/* grid_forecast.c: even counting may take hours, so a sample tells sooner whether the pairs can be
 * kept. Not collective. */
int gridded_check_disk(const struct gridded *self, struct error *err);

int gridded_dry_run(const struct gridded *self, int rc, struct error *err);

/* grid_count.c: counts every pair, and lists the degrees if they are the result. */
int gridded_count(struct gridded *self, int rc, struct error *err);

/* grid_list.c: `rc` is the same on every rank. */
int gridded_list(struct gridded *self, int rc, struct error *err);

#endif
