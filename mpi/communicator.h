/* communicator.h - a team on top of any MPI communicator, and the checking of MPI calls. */
#ifndef MPI_COMMUNICATOR_H
#define MPI_COMMUNICATOR_H
#include <mpi.h>
#include <stdint.h>

#include "core/error.h"
#include "mpi/status_message.h"
#include "mpi/team.h"

/* Of messages between two ranks; see stream.h, interrupt.h and server.h. */
enum { STREAM_TAG, INTERRUPT_TAG, QUESTION_TAG, FIRST_ANSWER_TAG };

/* MPI counts in int, so long messages go in pieces. */
enum { MOST_MESSAGE_BYTES = 1 << 30 };

struct communicator {
    MPI_Comm all,
        node; /* private copies: of the caller's communicator, and its part on this node */
    struct status_reduction status; /* not of a part of a team */
    bool has_interrupted; /* this rank has raised an interrupt since the last interrupt_meet */
    int failure;          /* the status that the ranks agreed on, or 0; see collectives.h */
    struct error cause;   /* its message */
};

/* Collective over `ranks`. MPI must be running, with at least MPI_THREAD_FUNNELED. The communicator
 * is duplicated, so the caller's messages and error handler are not disturbed. Close the team even
 * on failure. */
int team_open(struct team *team, MPI_Comm ranks, struct error *err);

/* Collective. Leaves a serial team. If freeing fails, or the team was broken, it stays broken. */
void team_close(struct team *team);

/* Turns an MPI error code into a status, and marks the team broken. `action` completes "MPI failed
 * to ...". */
int team_check_call(struct team *team, int code, const char *action, struct error *err);

/* Waits for a request. `code` is what the call that started it returned. */
int team_await(struct team *team, int code, MPI_Request *request, const char *action,
               struct error *err);

/* Local and quick. Whether a message with that tag has arrived from any rank. */
int team_probe(struct team *team, int tag, bool *has_arrived, struct error *err);

#endif
