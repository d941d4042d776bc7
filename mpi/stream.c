#include "mpi/stream.h"

#include "mpi/collectives.h"
#include "mpi/communicator.h"
#include "mpi/interrupt.h"

int team_gather_in_turn(struct team *team, void *buffer, int size, int capacity,
                        int (*consume)(void *, struct error *), void *context, struct error *err)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (team->rank > 0)
        return team_await(
            team, MPI_Isend(buffer, size, MPI_BYTE, 0, STREAM_TAG, team->mpi->all, &request),
            &request, "send", err);
    int rc = consume(context, err);
    /* Rank 0 goes on receiving after a failure, or the senders would wait for ever. */
    for (int rank = 1; rank < team->size; rank++) {
        int trouble = team_await(
            team, MPI_Irecv(buffer, capacity, MPI_BYTE, rank, STREAM_TAG, team->mpi->all, &request),
            &request, "receive", err);
        if (trouble)
            return trouble;
        rc = rc ? rc : consume(context, err);
    }
    return rc;
}

/* Each message is announced by its size. A rank ends with one of these in its place. */
enum { STREAM_ENDED = -1, STREAM_FAILED = -2 };

static int send_to(struct team *team, int rank, const void *bytes, int size, struct error *err)
{
    MPI_Request request = MPI_REQUEST_NULL;
    return team_await(team,
                      MPI_Isend(bytes, size, MPI_BYTE, rank, STREAM_TAG, team->mpi->all, &request),
                      &request, "send", err);
}

static int receive_from(struct team *team, int rank, void *bytes, int size, struct error *err)
{
    MPI_Request request = MPI_REQUEST_NULL;
    return team_await(team,
                      MPI_Irecv(bytes, size, MPI_BYTE, rank, STREAM_TAG, team->mpi->all, &request),
                      &request, "receive", err);
}

static int fail_elsewhere(struct error *err)
{
    return fail(err, ERR_ELSEWHERE, "another rank has failed; see its message");
}

int team_stream_send(struct team *team, const void *bytes, int size, struct error *err)
{
    bool is_wanted = false;
    int rc = send_to(team, 0, &size, sizeof size, err);
    rc = rc ? rc : receive_from(team, 0, &is_wanted, sizeof is_wanted, err);
    if (!rc && !is_wanted)
        return fail_elsewhere(err);
    return rc ? rc : send_to(team, 0, bytes, size, err);
}

int team_stream_check(struct team *team, struct error *err)
{
    return interrupt_is_raised(team) ? fail_elsewhere(err) : 0;
}

int team_stream_gather(struct team *team, int rc, void *buffer,
                       int (*consume)(void *context, int size, struct error *), void *context,
                       struct error *err)
{
    if (team->size == 1 || team->mpi->failure) /* then no rank has sent anything */
        return team_agree(team, rc, err);
    if (rc)
        interrupt_raise(team);
    int size = rc ? STREAM_FAILED : STREAM_ENDED;
    int trouble = team->rank > 0 && !team->broken ? send_to(team, 0, &size, sizeof size, err) : 0;
    bool is_wanted = rc == 0;
    for (int rank = 1; rank < team->size && team->rank == 0 && !trouble; rank += size < 0) {
        trouble = receive_from(team, rank, &size, sizeof size, err);
        is_wanted &= !rc && size != STREAM_FAILED;
        if (!trouble && size >= 0)
            trouble = send_to(team, rank, &is_wanted, sizeof is_wanted, err);
        if (!trouble && size >= 0 && is_wanted) {
            trouble = receive_from(team, rank, buffer, size, err);
            rc = trouble ? trouble : consume(context, size, err);
            if (rc)
                interrupt_raise(team);
        }
    }
    return interrupt_meet(team, trouble ? trouble : rc, false, err);
}
