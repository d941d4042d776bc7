#include "mpi/collectives.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/range.h"
#include "mpi/communicator.h"

/* Open MPI's MPI_Iallreduce passes all values along a tree, whose root, rank 0, receives them
 * log2(ranks) times. Its blocking MPI_Allreduce gives each rank a part to combine, so large
 * reductions use that. The ranks have just agreed on their status, so none spins in it for long. */
static int reduce_everywhere(struct team *team, void *values, int count, MPI_Datatype type,
                             MPI_Op operation, struct error *err)
{
    const char *action = "combine values";
    MPI_Comm all = team->mpi->all;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Count size = 0;
    int code = MPI_Type_size_x(type, &size);
    if (!code && count >= team->size && count * size >= BULK_BYTES)
        return team_check_call(
            team, MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, all), action, err);
    code =
        code ? code : MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operation, all, &request);
    return team_await(team, code, &request, action, err);
}

/* Leaves the lowest failing rank's status and message in the communicator of every rank. It returns
 * a failure only if MPI itself fails. */
static int share_lowest_failure(struct team *team, int rc, struct status_message *status,
                                struct error *err)
{
    /* A rank may have stopped or given up only because another failed, so those come last. */
    const int lateness = rc == ERR_ELSEWHERE ? 2 : rc == ERR_STOPPED;
    status->failing_rank = rc ? (double)(team->rank + lateness * team->size) : INFINITY;
    const struct status_reduction *by = &team->mpi->status;
    int trouble = reduce_everywhere(team, status, 1, by->type, by->operation, err);
    if (trouble || isinf(status->failing_rank))
        return trouble;
    const int lowest = (int)status->failing_rank % team->size;
    struct {
        int rc;
        struct error err;
    } failure = {0};
    if (lowest == team->rank) {
        /* For a fault of a device or of memory, the user needs to know where it happened. */
        if (lowest > 0 && rc == ERR_RESOURCE &&
            strncmp(err->message, "rank ", strlen("rank ")) != 0)
            error_prefix(err, "rank %d", lowest);
        failure.rc = rc;
        failure.err = *err;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Ibcast(&failure, sizeof failure, MPI_BYTE, lowest, team->mpi->all, &request);
    trouble = team_await(team, code, &request, "share an error", err);
    team->mpi->failure = failure.rc;
    team->mpi->cause = failure.err;
    return trouble;
}

static int agree(struct team *team, int rc, struct status_message *status, struct error *err)
{
    if (team->size == 1 || team->broken)
        return rc;
    struct communicator *mpi = team->mpi;
    const int trouble = mpi->failure ? 0 : share_lowest_failure(team, rc, status, err);
    if (!trouble && mpi->failure)
        *err = mpi->cause;
    return trouble ? trouble : mpi->failure;
}

int team_first_failure(struct team *team, int rc, struct error *err)
{
    return agree(team->whole ? team->whole : team, rc, &(struct status_message){0}, err);
}

void team_recover(struct team *team)
{
    if (team->mpi)
        team->mpi->failure = 0;
}

int team_split(struct team *whole, int part, struct team **team, struct error *err)
{
    struct communicator *mpi = allocate(1, sizeof *mpi, "a group of ranks", err);
    struct team *own = allocate(1, sizeof *own, "a group of ranks", err);
    int rc = team_agree(whole, mpi && own ? 0 : ERR_RESOURCE, err);
    if (!rc)
        rc = team_check_call(whole, MPI_Comm_split(whole->mpi->all, part, whole->rank, &mpi->all),
                             "form groups", err);
    if (rc) {
        free(mpi);
        free(own);
        return rc;
    }
    *own = (struct team){.mpi = mpi, .whole = whole};
    *team = own;
    const int code = MPI_Comm_rank(mpi->all, &own->rank);
    return team_check_call(own, code ? code : MPI_Comm_size(mpi->all, &own->size), "form groups",
                           err);
}

void team_close_part(struct team *team)
{
    if (!team)
        return;
    team->whole->broken = team->whole->broken || MPI_Comm_free(&team->mpi->all);
    free(team->mpi);
    free(team);
}

int team_total(struct team *team, int rc, struct totals *totals, struct error *err)
{
    struct status_message status = {.totals = *totals};
    const int first = agree(team, rc, &status, err);
    rc = first ? first : rc;
    *totals = rc ? *totals : status.totals;
    return rc;
}

/* A part agrees on its status in the whole team, where the parts' totals would mix. */
static bool fits_totals(const struct team *team, int count)
{
    return count <= TOTALS_SIZE && !team->whole;
}

static int agree_and_reduce(struct team *team, int rc, void *values, int count, MPI_Datatype type,
                            MPI_Op operation, struct error *err)
{
    rc = team_agree(team, rc, err);
    return rc || team->size == 1 ? rc
                                 : reduce_everywhere(team, values, count, type, operation, err);
}

/* As team_max if `sign` is 1, and as team_min if it is -1. */
static int find_extremes(struct team *team, int rc, double sign, double *values, int count,
                         struct error *err)
{
    if (!fits_totals(team, count))
        return agree_and_reduce(team, rc, values, count, MPI_DOUBLE, sign > 0 ? MPI_MAX : MPI_MIN,
                                err);
    struct totals totals = {0};
    for (int i = 0; i < count && !rc; i++)
        totals.largest[i] = sign * values[i];
    rc = team_total(team, rc, &totals, err);
    for (int i = 0; i < count && !rc; i++)
        values[i] = sign * totals.largest[i];
    return rc;
}

int team_max(struct team *team, int rc, double *values, int count, struct error *err)
{
    return find_extremes(team, rc, 1, values, count, err);
}

int team_min(struct team *team, int rc, double *values, int count, struct error *err)
{
    return find_extremes(team, rc, -1, values, count, err);
}

int team_sum(struct team *team, int rc, uint64_t *values, int count, struct error *err)
{
    if (!fits_totals(team, count))
        return agree_and_reduce(team, rc, values, count, MPI_UINT64_T, MPI_SUM, err);
    struct totals totals = {0};
    for (int i = 0; i < count && !rc; i++)
        totals.sums[i] = values[i];
    rc = team_total(team, rc, &totals, err);
    for (int i = 0; i < count && !rc; i++)
        values[i] = totals.sums[i];
    return rc;
}

int team_sum_disjoint(struct team *team, int rc, double *values, int count, struct error *err)
{
    return agree_and_reduce(team, rc, values, count, MPI_DOUBLE, MPI_SUM, err);
}

static int gather(struct team *team, int rc, const void *own, int size, bool on_node, void **all,
                  struct error *err)
{
    *all = NULL;
    if (!rc && (on_node || team->rank == 0)) {
        *all =
            allocate(on_node ? team->local_size : team->size, (size_t)size, "a list of ranks", err);
        rc = *all ? 0 : ERR_RESOURCE;
    }
    rc = team_agree(team, rc, err);
    if (!rc && *all && team->size == 1)
        memcpy(*all, own, (size_t)size);
    if (rc || team->size == 1)
        return rc;
    MPI_Request request = MPI_REQUEST_NULL;
    int code =
        on_node
            ? MPI_Iallgather(own, size, MPI_BYTE, *all, size, MPI_BYTE, team->mpi->node, &request)
            : MPI_Igather(own, size, MPI_BYTE, *all, size, MPI_BYTE, 0, team->mpi->all, &request);
    return team_await(team, code, &request, "gather", err);
}

int team_gather(struct team *team, int rc, const void *own, int size, void **all, struct error *err)
{
    return gather(team, rc, own, size, false, all, err);
}

int team_gather_node(struct team *team, int rc, const void *own, int size, void **all,
                     struct error *err)
{
    return gather(team, rc, own, size, true, all, err);
}

int team_broadcast(struct team *team, int rc, void *bytes, int64_t size, struct error *err)
{
    rc = team_agree(team, rc, err);
    for (int64_t done = 0; done < size && team->size > 1 && !rc; done += MOST_MESSAGE_BYTES) {
        MPI_Request request = MPI_REQUEST_NULL;
        int code = MPI_Ibcast((char *)bytes + done, (int)min64(MOST_MESSAGE_BYTES, size - done),
                              MPI_BYTE, 0, team->mpi->all, &request);
        rc = team_await(team, code, &request, "share data", err);
    }
    return rc;
}

/* An element of `type` is one list, so its size gives k. */
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void merge_lists(void *more, void *best, int *count, MPI_Datatype *type)
{
    MPI_Count bytes = 0;
    (void)MPI_Type_size_x(*type, &bytes); /* reduce_everywhere has checked this very call */
    const int64_t k = bytes / (int64_t)sizeof(struct neighbor);
    for (int64_t i = 0; i < *count; i++)
        topk_merge((struct neighbor *)best + i * k, k, (const struct neighbor *)more + i * k, k);
}

int team_merge_topk(struct team *team, int rc, struct neighbor *lists, int64_t queries, int64_t k,
                    struct error *err)
{
    if (!rc && team->size > 1 && (k > INT_MAX || queries > INT_MAX))
        rc =
            fail(err, ERR_USAGE, "%" PRId64 " neighbours are more than MPI can merge; lower -k", k);
    rc = team_agree(team, rc, err);
    if (rc || team->size == 1)
        return rc;
    /* A whole list is one element, because MPI may cut a reduction between any two elements. */
    MPI_Datatype entry = MPI_DATATYPE_NULL, list = MPI_DATATYPE_NULL;
    MPI_Op merge = MPI_OP_NULL;
    int code = MPI_Type_contiguous(sizeof *lists, MPI_BYTE, &entry);
    code = code ? code : MPI_Type_contiguous((int)k, entry, &list);
    code = code ? code : MPI_Type_commit(&list);
    code = code ? code : MPI_Op_create(merge_lists, true, &merge);
    rc = code ? team_check_call(team, code, "merge neighbours", err)
              : reduce_everywhere(team, lists, (int)queries, list, merge, err);
    if (rc)
        return rc;
    code = MPI_Op_free(&merge);
    code = code ? code : MPI_Type_free(&list);
    code = code ? code : MPI_Type_free(&entry);
    return team_check_call(team, code, "free a type", err);
}
