#include "mpi/server.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/range.h"
#include "mpi/communicator.h"

/* Each question has a tag for its answer, so that several threads may wait for one rank. MPI
 * guarantees tags up to 32,767. */
enum { ANSWER_TAGS = 1 << 14 };

struct envelope {
    int64_t question[QUESTION_BYTES / sizeof(int64_t)];
    int64_t answer_bytes;
    int rank, tag; /* for the answer */
};

enum direction { SEND, RECEIVE };

static int transfer(struct team *team, enum direction direction, int rank, int tag, void *bytes,
                    int64_t size, struct error *err)
{
    int rc = 0;
    for (int64_t done = 0; done < size && !rc; done += MOST_MESSAGE_BYTES) {
        char *piece = (char *)bytes + done;
        const int count = (int)min64(MOST_MESSAGE_BYTES, size - done);
        MPI_Request request = MPI_REQUEST_NULL;
        const int code =
            direction == SEND
                ? MPI_Isend(piece, count, MPI_BYTE, rank, tag, team->mpi->all, &request)
                : MPI_Irecv(piece, count, MPI_BYTE, rank, tag, team->mpi->all, &request);
        rc = team_await(team, code, &request, "pass data between two ranks", err);
    }
    return rc;
}

/* A status comes first, and then either the answer or the failure's message. */
static int answer_next(const struct server *self, struct error *err)
{
    struct envelope asked;
    struct error failure = {0};
    int rc = transfer(self->team, RECEIVE, MPI_ANY_SOURCE, QUESTION_TAG, &asked, sizeof asked, err);
    if (rc)
        return rc;
    void *answer = allocate(asked.answer_bytes, 1, "data for another rank", &failure);
    int status =
        answer ? self->answer(self->state, asked.question, answer, &failure) : ERR_RESOURCE;
    if (status)
        error_prefix(&failure, "rank %d", self->team->rank);
    rc = transfer(self->team, SEND, asked.rank, asked.tag, &status, sizeof status, err);
    rc = rc ? rc
            : transfer(self->team, SEND, asked.rank, asked.tag, status ? &failure : answer,
                       status ? (int64_t)sizeof failure : asked.answer_bytes, err);
    free(answer);
    return rc;
}

/* Questions come in bursts. So the pause between polls grows with the time since the last one, and
 * an idle server takes next to nothing from the threads that compute. */
static void pause_after(double idle_seconds)
{
    const double longest_seconds = 1e-3;
    const struct timespec pause = {.tv_nsec =
                                       (long)(1e9 * fmin(idle_seconds / 8, longest_seconds))};
    nanosleep(&pause, NULL);
}

static int serve(void *server, struct error *err)
{
    struct server *self = server;
    double answered = clock_seconds();
    int rc = 0;
    while (!rc && !self->is_stopping) {
        bool is_asked = false;
        rc = team_probe(self->team, QUESTION_TAG, &is_asked, err);
        if (!rc && is_asked) {
            rc = answer_next(self, err);
            answered = clock_seconds();
        } else {
            pause_after(clock_seconds() - answered);
        }
    }
    return rc;
}

int server_check_mpi(struct team *team, struct error *err)
{
    int level = 0;
    const int rc = team_check_call(team, MPI_Query_thread(&level), "describe itself", err);
    return rc || level == MPI_THREAD_MULTIPLE
               ? rc
               : fail(err, ERR_USAGE,
                      "ranks read each other's shards on several threads, which this MPI does not "
                      "allow; start it with MPI_THREAD_MULTIPLE, or pass files");
}

int server_start(struct server *self, struct team *team, answerer *answer, void *state,
                 struct error *err)
{
    self->team = team;
    self->answer = answer;
    self->state = state;
    return background_try_to_start(&self->thread, serve, self)
               ? 0
               : fail(err, ERR_RESOURCE,
                      "cannot start a thread to answer the other ranks; raise the limit on "
                      "processes");
}

int server_ask(struct server *self, int rank, const void *question, int question_bytes,
               void *answer, int64_t answer_bytes, struct error *err)
{
    struct team *team = self->team;
    const int tag = FIRST_ANSWER_TAG + (int)(self->questions++ % ANSWER_TAGS);
    struct envelope asked = {.answer_bytes = answer_bytes, .rank = team->rank, .tag = tag};
    memcpy(asked.question, question, (size_t)question_bytes);
    int status = 0;
    int rc = transfer(team, SEND, rank, QUESTION_TAG, &asked, sizeof asked, err);
    rc = rc ? rc : transfer(team, RECEIVE, rank, tag, &status, sizeof status, err);
    rc = rc ? rc
            : transfer(team, RECEIVE, rank, tag, status ? err : answer,
                       status ? (int64_t)sizeof *err : answer_bytes, err);
    return rc ? rc : status;
}

int server_stop(struct server *self, struct error *err)
{
    self->is_stopping = true;
    return background_wait(&self->thread, err);
}
