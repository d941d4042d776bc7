/* variable_size.h - collectives in which each rank has its own amount of data. The rules of
 * collectives.h hold. */
#ifndef MPI_VARIABLE_SIZE_H
#define MPI_VARIABLE_SIZE_H
#include "mpi/collectives.h"

/* Rank 0 gets every rank's `count` items of `size` bytes, in rank order, in `*all`, which it frees.
 * Other ranks get none. The total must be below 2^31. */
int team_gatherv(struct team *team, int rc, const void *own, int64_t count, int size, void **all,
                 int64_t *total, struct error *err);

/* `items` holds counts[r] items of `size` bytes for each rank r in turn. Each rank gets those meant
 * for it in `*received`, which it frees, in the order of their senders. */
int team_alltoallv(struct team *team, int rc, const void *items, const int64_t *counts, int size,
                   void **received, int64_t *total, struct error *err);

/* How much each rank has, where every rank can work that out. No counts need be sent then. */
struct parts {
    int64_t (*count_of)(const void *state, int rank);
    const void *state;
};

/* `bytes` has a part for each rank in turn, and each has filled its own. Every rank gets them all.
 * Together they are less than 2 GiB. */
int team_allgatherv(struct team *team, int rc, void *bytes, struct parts parts, struct error *err);

/* Each rank has its part at `items`, each of `size` bytes. Rank 0 has room after its own, and gets
 * the others there in rank order. The total must be below 2^31. */
int team_gather_parts(struct team *team, int rc, void *items, struct parts parts, int size,
                      struct error *err);

#endif
