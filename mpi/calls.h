/* calls.h - what the files that call MPI share. */
#ifndef MPI_CALLS_H
#define MPI_CALLS_H
#include <mpi.h>

#include "mpi/team.h"

struct communicators {
    MPI_Comm world, node;
    uint64_t calls; /* 1 if this rank has raised the alarm since the last meeting */
};

/* `action` completes "MPI failed to ...". */
int calls_check(struct team *team, int code, const char *action, struct error *err);

/* `code` is what starting the request returned. */
int calls_await(struct team *team, int code, MPI_Request *request, const char *action,
                struct error *err);

#endif
