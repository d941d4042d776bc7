/* cores.h - sharing a node's cores between its ranks. */
#ifndef MPI_CORES_H
#define MPI_CORES_H
#include "mpi/team.h"

struct cores {
    int allowed;   /* that this rank may run on */
    int share;     /* of those, once every other rank that may use them has its part; at least 1 */
    int idle;      /* that the launcher has and no rank may use */
    char list[64]; /* the allowed ones, such as "0-3,8" */
};

/* Collective. mpirun by default binds one or two ranks to one core each, which would leave OpenMP
 * one thread; that binding is undone here. One that the user asked for is kept. */
int cores_share(struct team *team, int rc, struct cores *cores, struct error *err);

/* Writes the marked numbers below `count` as taskset does: "0-3,8". */
void cores_list_numbers(const bool *is_listed, int count, char *list, size_t size);

#endif
