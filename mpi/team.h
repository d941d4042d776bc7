/* team.h - the ranks that work together on one run.
 *
 * A team is either serial, which needs no MPI, or made from a communicator (communicator.h). */
#ifndef MPI_TEAM_H
#define MPI_TEAM_H
#include <stdbool.h>

struct team {
    int rank, size;
    int local_rank, local_size; /* among the team's ranks on this node */
    _Atomic bool broken;        /* an MPI call failed here, so the other ranks may not know */
    struct communicator *mpi;   /* NULL in a serial team */
    struct team *whole;         /* the team that this one is a part of, or NULL; see team_split */
    /* May be NULL. Any thread that waits for another rank calls it again and again. */
    void (*while_waiting)(void *state);
    void *waiting_state;
};

static inline struct team team_serial(void)
{
    return (struct team){.size = 1, .local_size = 1};
}

#endif
