#include "mpi/host.h"

#include <stdlib.h>

#include "mpi/collectives.h"
#include "mpi/communicator.h"
#include "mpi/interrupt.h"

bool mpi_is_built(void)
{
    return MPI_VERSION > 0;
}

/* MPI answers these two at any time. */
static bool is_running(void)
{
    int has_started = 0, has_ended = 0;
    return !MPI_Initialized(&has_started) && !MPI_Finalized(&has_ended) && has_started &&
           !has_ended;
}

int host_team_open(struct team *team, int64_t handle, struct error *err)
{
    *team = team_serial();
    if (!mpi_is_built())
        return fail(err, ERR_RESOURCE,
                    "a communicator cannot be used, since this warpkin was built without MPI; "
                    "rebuild with mpicc on PATH");
    if (!is_running())
        return fail(err, ERR_USAGE,
                    "the MPI that built this warpkin is not running; start it first, and use no "
                    "other MPI in the process");
    MPI_Comm ranks = MPI_Comm_f2c((MPI_Fint)handle);
    if (!ranks || ranks == MPI_COMM_NULL)
        return fail(err, ERR_USAGE, "the communicator is null; pass one that this rank is in");
    return team_open(team, ranks, err);
}

int host_team_check(const struct team *team, struct error *err)
{
    if (team->mpi && !is_running())
        return fail(err, ERR_USAGE, "MPI has ended, so its communicator cannot be used");
    return team->broken ? fail(err, ERR_OTHER, "MPI has failed in an earlier call; end the job")
                        : 0;
}

int host_team_end_run(struct team *team, struct error *err)
{
    team_recover(team);
    return interrupt_meet(team, 0, false, err);
}

void host_team_close(struct team *team)
{
    if (team->mpi && is_running())
        team_close(team);
    else
        free(team->mpi);
}
