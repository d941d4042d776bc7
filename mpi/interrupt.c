#include "mpi/interrupt.h"

#include "mpi/collectives.h"
#include "mpi/communicator.h"

bool interrupt_is_raised(struct team *team)
{
    bool is_raised = false;
    struct error reported_by_meeting;
    if (team->size > 1 && !team->broken)
        (void)team_probe(team, INTERRUPT_TAG, &is_raised, &reported_by_meeting);
    return is_raised || team->broken;
}

void interrupt_raise(struct team *team)
{
    if (team->size == 1 || team->mpi->has_interrupted || interrupt_is_raised(team))
        return;
    /* If a send fails, the team is broken, and interrupt_meet reports that. */
    for (int rank = 0; rank < team->size; rank++) {
        MPI_Request request = MPI_REQUEST_NULL;
        team->broken |=
            MPI_Isend(NULL, 0, MPI_BYTE, rank, INTERRUPT_TAG, team->mpi->all, &request) ||
            MPI_Request_free(&request);
    }
    team->mpi->has_interrupted = true;
}

int interrupt_meet(struct team *team, int rc, bool is_urgent, struct error *err)
{
    if (team->size == 1 || team->mpi->failure)
        return team_agree(team, rc, err);
    if (rc || is_urgent)
        interrupt_raise(team);
    if (team->broken)
        return rc ? rc : team_check_call(team, MPI_ERR_OTHER, "call the other ranks", err);
    /* Every rank has one message to receive from each rank that raised an interrupt. */
    struct error own;
    uint64_t pending = team->mpi->has_interrupted;
    team->mpi->has_interrupted = false;
    int trouble = team_sum(team, 0, &pending, 1, &own);
    for (; pending > 0 && !trouble; pending--) {
        MPI_Request request = MPI_REQUEST_NULL;
        const int code =
            MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, INTERRUPT_TAG, team->mpi->all, &request);
        trouble = team_await(team, code, &request, "answer a call", &own);
    }
    if (trouble)
        *err = own;
    return team_agree(team, trouble ? trouble : rc, err);
}
