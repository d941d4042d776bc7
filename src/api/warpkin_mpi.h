/* warpkin_mpi.h - contexts whose calls run on all ranks of a communicator.
 *
 * The caller starts and ends MPI, with at least MPI_THREAD_FUNNELED, or MPI_THREAD_MULTIPLE for
 * sets that are made from shards. It must be the MPI that the library was built with. Making and
 * freeing such a context is collective, and so is every call that takes it: all ranks make the same
 * calls with the same options, one at a time, and all get the same status, message and result. */
#ifndef WARPKIN_MPI_H
#define WARPKIN_MPI_H
#include <mpi.h>

#include "warpkin.h"

/* The library works on a duplicate of `communicator`. Free the context before ending MPI. */
static inline int warpkin_context_create_mpi(const warpkin_callbacks *callbacks,
                                             MPI_Comm communicator, warpkin_context **context)
{
    return warpkin_context_create_ranks(callbacks, MPI_Comm_c2f(communicator), context);
}

#endif
