/* host.h - teams on the communicators of a program that has started MPI itself. */
#ifndef MPI_HOST_H
#define MPI_HOST_H
#include <stdint.h>

#include "core/error.h"
#include "mpi/team.h"

bool mpi_is_built(void);

/* Collective over the communicator that has this Fortran handle. Close the team even on failure. */
int host_team_open(struct team *team, int64_t handle, struct error *err);

/* Local. Fails if the team cannot take another run. */
int host_team_check(const struct team *team, struct error *err);

/* Collective. Ends a run that may have failed or been interrupted, and readies the team for the
 * next. Unless MPI has failed, it returns only when all ranks have called it. */
int host_team_end_run(struct team *team, struct error *err);

/* Collective, unless MPI has ended. Accepts a serial team. */
void host_team_close(struct team *team);

#endif
