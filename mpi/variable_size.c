#include "mpi/variable_size.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "mpi/communicator.h"

/* Fills `layout` with the counts and then the displacements, as the ints that MPI wants. */
static int lay_out(const int64_t *counts, int ranks, int *layout, int64_t *total, struct error *err)
{
    *total = 0;
    for (int rank = 0; rank < ranks; *total += counts[rank++]) {
        layout[rank] = (int)counts[rank];
        layout[ranks + rank] = (int)*total;
    }
    return *total <= INT_MAX
               ? 0
               : fail(err, ERR_RESOURCE,
                      "one rank has more to exchange than MPI counts; use more ranks");
}

static int exchange_items(struct team *team, const void *items, void *received, const int *layouts,
                          int size, struct error *err)
{
    const int64_t ranks = team->size;
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Type_contiguous(size, MPI_BYTE, &item);
    code = code ? code : MPI_Type_commit(&item);
    code =
        code ? code
             : MPI_Ialltoallv(items, layouts, layouts + ranks, item, received, layouts + 2 * ranks,
                              layouts + 3 * ranks, item, team->mpi->all, &request);
    const int rc = team_await(team, code, &request, "exchange points", err);
    return rc ? rc : team_check_call(team, MPI_Type_free(&item), "free a type", err);
}

int team_alltoallv(struct team *team, int rc, const void *items, const int64_t *counts, int size,
                   void **received, int64_t *total, struct error *err)
{
    const int64_t ranks = team->size;
    int64_t *coming = allocate(ranks, sizeof *coming, "a list of ranks", err), leaving = 0;
    int *layouts = allocate(4 * ranks, sizeof *layouts, "a list of ranks", err);
    *received = NULL;
    rc = team_agree(team, rc || (coming && layouts) ? rc : ERR_RESOURCE, err);
    if (!rc) {
        MPI_Request request = MPI_REQUEST_NULL;
        const int code =
            MPI_Ialltoall(counts, 1, MPI_INT64_T, coming, 1, MPI_INT64_T, team->mpi->all, &request);
        rc = team_await(team, code, &request, "exchange counts", err);
        rc = rc ? rc : lay_out(counts, team->size, layouts, &leaving, err);
        rc = rc ? rc : lay_out(coming, team->size, layouts + 2 * ranks, total, err);
        *received = rc ? NULL : allocate(*total, (size_t)size, "other ranks' points", err);
        rc = team_agree(team, rc || *received ? rc : ERR_RESOURCE, err);
        rc = rc ? rc : exchange_items(team, items, *received, layouts, size, err);
    }
    free(coming);
    free(layouts);
    return rc;
}

/* Returns the layout of the parts, or NULL with *rc set. */
static int *lay_out_parts(const struct team *team, struct parts parts, int *rc, struct error *err)
{
    int64_t *counts = allocate(team->size, sizeof *counts, "a list of ranks", err), total = 0;
    int *layout = allocate(team->size, 2 * sizeof *layout, "a list of ranks", err);
    for (int rank = 0; counts && rank < team->size; rank++)
        counts[rank] = parts.count_of(parts.state, rank);
    *rc = counts && layout ? lay_out(counts, team->size, layout, &total, err) : ERR_RESOURCE;
    free(counts);
    if (*rc)
        free(layout);
    return *rc ? NULL : layout;
}

int team_allgatherv(struct team *team, int rc, void *bytes, struct parts parts, struct error *err)
{
    if (team->size == 1)
        return rc;
    int *layout = rc ? NULL : lay_out_parts(team, parts, &rc, err);
    rc = team_agree(team, rc, err);
    /* This call blocks, because Open MPI's non-blocking form takes a step for every rank. */
    if (!rc)
        rc = team_check_call(team,
                             MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes, layout,
                                            layout + team->size, MPI_BYTE, team->mpi->all),
                             "share series", err);
    free(layout);
    return rc;
}

/* `layout` is NULL except on rank 0. */
static int gather_items(struct team *team, const void *own, int count, int size, void *all,
                        const int *layout, struct error *err)
{
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Type_contiguous(size, MPI_BYTE, &item);
    code = code ? code : MPI_Type_commit(&item);
    code = code ? code
                : MPI_Igatherv(own, count, item, all, layout, layout ? layout + team->size : NULL,
                               item, 0, team->mpi->all, &request);
    const int rc = team_await(team, code, &request, "collect results", err);
    return rc ? rc : team_check_call(team, MPI_Type_free(&item), "free a type", err);
}

int team_gatherv(struct team *team, int rc, const void *own, int64_t count, int size, void **all,
                 int64_t *total, struct error *err)
{
    void *counts = NULL;
    int *layout = NULL;
    int64_t sum = 0;
    *all = NULL;
    rc = team_gather(team, rc, &count, sizeof count, &counts, err);
    if (!rc && counts) {
        layout = allocate(team->size, 2 * sizeof *layout, "a list of ranks", err);
        rc = layout ? lay_out(counts, team->size, layout, &sum, err) : ERR_RESOURCE;
        *all = rc ? NULL : allocate(sum, (size_t)size, "every rank's results", err);
        rc = rc || *all ? rc : ERR_RESOURCE;
    }
    rc = team_agree(team, rc, err);
    if (!rc && team->size > 1)
        rc = gather_items(team, own, (int)count, size, *all, layout, err);
    else if (!rc && *all && count > 0)
        memcpy(*all, own, (size_t)(count * size));
    *total = rc ? 0 : sum;
    free(counts);
    free(layout);
    return rc;
}

int team_gather_parts(struct team *team, int rc, void *items, struct parts parts, int size,
                      struct error *err)
{
    const bool is_root = team->rank == 0;
    int *layout = rc || !is_root ? NULL : lay_out_parts(team, parts, &rc, err);
    rc = team_agree(team, rc, err);
    if (!rc && team->size > 1)
        rc = gather_items(team, is_root ? MPI_IN_PLACE : items,
                          (int)parts.count_of(parts.state, team->rank), size, items, layout, err);
    free(layout);
    return rc;
}
