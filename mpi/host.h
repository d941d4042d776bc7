/* host.h - teams on the communicators of a program that has started MPI itself. */
#ifndef MPI_HOST_H
#define MPI_HOST_H
#include <stdint.h>

#include "core/error.h"
#include "mpi/team.h"

bool mpi_is_built(void);

/* Collective over the communicator that has this Fortran handle. Close the team even on failure. */
int host_team_open(struct team *team, int64_t handle, struct error *err);

/* Collective. Readies a team for another run after one that may have failed. */
int host_team_reset(struct team *team, struct error *err);

/* Collective, unless MPI has ended. Accepts a serial team. */
void host_team_close(struct team *team);

#endif
