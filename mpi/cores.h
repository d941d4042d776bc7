/* cores.h - sharing a node's cores between its ranks. */
#ifndef MPI_CORES_H
#define MPI_CORES_H
#include "mpi/team.h"

struct cores {
    int allowed; /* that this rank may run on */
    int share;   /* of those, once every other rank that may use them has its part; at least 1 */
    int idle;    /* that the launcher has and no rank may use */
};

/* Collective. mpirun by default binds one or two ranks to one core each, which would leave OpenMP
 * one thread; that binding is undone here. One that the user asked for is kept. */
int cores_share(struct team *team, int rc, struct cores *cores, struct error *err);

#endif
