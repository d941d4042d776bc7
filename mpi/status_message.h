/* status_message.h - what every collective starts by reducing. It has the same size in all of them,
 * so that any two pair up, and has room for a few numbers, so that those need no second message. */
#ifndef MPI_STATUS_MESSAGE_H
#define MPI_STATUS_MESSAGE_H
#include <mpi.h>

#include "mpi/totals.h"

struct status_message {
    double failing_rank; /* reduced to the least; infinite on a rank that is well */
    struct totals totals;
};

/* The type and the operation with which MPI reduces a status_message. */
struct status_reduction {
    MPI_Datatype type;
    MPI_Op operation;
};

/* These two return an MPI error code. */
int status_reduction_open(struct status_reduction *);
int status_reduction_close(struct status_reduction *);

#endif
