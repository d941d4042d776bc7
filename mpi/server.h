/* server.h - a thread on each rank that answers the other ranks' requests while the rank computes.
 *
 * One-sided MPI would need no thread, but many networks advance it only while the target is in an
 * MPI call, and it cannot serve strided arrays or a GPU's. MPI must have MPI_THREAD_MULTIPLE. */
#ifndef MPI_SERVER_H
#define MPI_SERVER_H
#include <stdint.h>

#include "core/background.h"
#include "mpi/team.h"

enum { QUESTION_BYTES = 64 };

/* Fills `answer`, whose size the asking rank gave. `question` is aligned as an int64_t. */
typedef int answerer(void *state, const void *question, void *answer, struct error *);

/* It starts zeroed, and must not be moved while it runs. */
struct server {
    struct team *team;
    answerer *answer;
    void *state;
    struct background thread;
    _Atomic bool is_stopping;
    _Atomic unsigned questions; /* that this rank has asked */
};

/* Local. Fails unless MPI lets several threads call it at once. */
int server_check_mpi(struct team *team, struct error *err);

/* Local. Stop the server even on failure. */
int server_start(struct server *self, struct team *team, answerer *answer, void *state,
                 struct error *err);

/* For any thread. Waits for another rank's answer, or for its failure to answer. A question has at
 * most QUESTION_BYTES. */
int server_ask(struct server *self, int rank, const void *question, int question_bytes,
               void *answer, int64_t answer_bytes, struct error *err);

/* Local. First make sure, by a collective, that no rank will ask again. */
int server_stop(struct server *self, struct error *err);

#endif
