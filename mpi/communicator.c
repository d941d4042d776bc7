#include "mpi/communicator.h"

#include <stdlib.h>
#include <time.h>

#include "core/clock.h"
#include "core/memory.h"

int team_check_call(struct team *team, int code, const char *action, struct error *err)
{
    if (code == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    int size = 0;
    (void)MPI_Error_string(code, text, &size);
    team = team->whole ? team->whole : team;
    team->broken = true;
    return fail(err, ERR_OTHER, "rank %d: MPI failed to %s: %s; check the nodes and the network",
                team->rank, action, text);
}

/* A rank blocked in MPI_Wait spins, taking a core from the ranks that still compute. So this polls,
 * and after 0.2 ms sleeps between polls. */
int team_await(struct team *team, int code, MPI_Request *request, const char *action,
               struct error *err)
{
    const double spinning_seconds = 2e-4;
    const struct timespec pause = {.tv_nsec = 100000};
    const struct team *whole = team->whole ? team->whole : team;
    double start = clock_seconds();
    for (int done = 0; code == MPI_SUCCESS && !done;) {
        code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done || clock_seconds() - start <= spinning_seconds)
            continue;
        if (whole->while_waiting)
            whole->while_waiting(whole->waiting_state);
        nanosleep(&pause, NULL);
    }
    return team_check_call(team, code, action, err);
}

int team_probe(struct team *team, int tag, bool *has_arrived, struct error *err)
{
    /* The first probe may only move a message that has arrived into MPI's queue, so probe twice. */
    int is_found = 0, code = MPI_SUCCESS;
    for (int probe = 0; probe < 2 && !is_found && code == MPI_SUCCESS; probe++)
        code = MPI_Iprobe(MPI_ANY_SOURCE, tag, team->mpi->all, &is_found, MPI_STATUS_IGNORE);
    *has_arrived = is_found;
    return team_check_call(team, code, "look for a message", err);
}

int team_open(struct team *team, MPI_Comm ranks, struct error *err)
{
    *team = team_serial();
    struct communicator *mpi = team->mpi = allocate(1, sizeof *mpi, "a team of ranks", err);
    team->broken = !mpi; /* the other ranks cannot be told */
    if (!mpi)
        return ERR_RESOURCE;
    int code = MPI_Comm_dup(ranks, &mpi->all);
    code = code ? code : MPI_Comm_set_errhandler(mpi->all, MPI_ERRORS_RETURN);
    code = code ? code : MPI_Comm_rank(mpi->all, &team->rank);
    code = code ? code : MPI_Comm_size(mpi->all, &team->size);
    code = code ? code
                : MPI_Comm_split_type(mpi->all, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL,
                                      &mpi->node);
    code = code ? code : MPI_Comm_rank(mpi->node, &team->local_rank);
    code = code ? code : MPI_Comm_size(mpi->node, &team->local_size);
    code = code ? code : status_reduction_open(&mpi->status);
    return team_check_call(team, code, "start", err);
}

void team_close(struct team *team)
{
    struct communicator *mpi = team->mpi;
    const bool broken =
        team->broken || (mpi && (status_reduction_close(&mpi->status) ||
                                 MPI_Comm_free(&mpi->node) || MPI_Comm_free(&mpi->all)));
    free(mpi);
    *team = team_serial();
    team->broken = broken;
}
