/* collectives.h - collective operations that also carry a status.
 *
 * The main thread of every rank calls each of these, in the same order, and passes its own status
 * as `rc`. Every operation starts with the same reduction of those statuses. If any rank has
 * failed, no data moves, and all get the status and message of the lowest rank that failed.
 *
 * The team then remembers the failure, and later operations return it at once, without
 * communicating. So code between collectives may return early like ordinary C: a rank that has
 * failed need only reach some later collective, usually the team_agree that ends an algorithm. That
 * call pairs up with whichever collective the other ranks are in. */
#ifndef MPI_COLLECTIVES_H
#define MPI_COLLECTIVES_H
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"
#include "core/topk.h"
#include "mpi/team.h"
#include "mpi/totals.h"

/* Below this size in bytes, a message's latency counts for more than its bandwidth. */
enum { BULK_BYTES = 1 << 16 };

int team_first_failure(struct team *team, int rc, struct error *err);

/* Only agrees on the status. It is inline so that static analysis sees that a rank's own failure is
 * never lost. */
static inline int team_agree(struct team *team, int rc, struct error *err)
{
    const int first = team_first_failure(team, rc, err);
    return first ? first : rc;
}

/* Forgets an agreed failure, so that the team can be used again. Every rank calls it. */
void team_recover(struct team *team);

/* Makes a team of the ranks that give the same `part`, in their order. Its collectives move data
 * within the part, but agree on the status in the whole team, so a failure ends all parts alike.
 * Every part must therefore call the same collectives, though with data of its own. A part has no
 * operations on its node. Close it even on failure. */
int team_split(struct team *whole, int part, struct team **team, struct error *err);

/* Accepts NULL. If freeing fails, the whole team is broken. */
void team_close_part(struct team *team);

/* Every rank gets the totals of all. Not for a part of a team. On a network each message among
 * hundreds of ranks takes milliseconds, so figures that are ready together should share one. */
int team_total(struct team *team, int rc, struct totals *totals, struct error *err);

/* Every rank gets the largest of each value. */
int team_max(struct team *team, int rc, double *values, int count, struct error *err);

/* Every rank gets the least of each value. */
int team_min(struct team *team, int rc, double *values, int count, struct error *err);

/* Every rank gets the sums, modulo 2^64. */
int team_sum(struct team *team, int rc, uint64_t *values, int count, struct error *err);

/* Each value is set on one rank and +0 on the others, so the sums are exact. Every rank gets
 * all. */
int team_sum_disjoint(struct team *team, int rc, double *values, int count, struct error *err);

/* Rank 0 gets every rank's `size` bytes, in rank order, in `*all`, which it frees. */
int team_gather(struct team *team, int rc, const void *own, int size, void **all,
                struct error *err);

/* Every rank gets the `size` bytes of each rank on its node, in `*all`, which it frees. */
int team_gather_node(struct team *team, int rc, const void *own, int size, void **all,
                     struct error *err);

/* Every rank gets rank 0's bytes. */
int team_broadcast(struct team *team, int rc, void *bytes, int64_t size, struct error *err);

/* In: `queries` sorted lists of k, with both numbers the same on every rank.
 * Out: on every rank, the best k of all ranks. */
int team_merge_topk(struct team *team, int rc, struct neighbor *lists, int64_t queries, int64_t k,
                    struct error *err);

#endif
