/* Preloaded by scaling.py. Each rank lists its calls in calls.RANK: the name, the bytes that it put
 * in, and the main thread's CPU seconds since the previous call ended. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static FILE *list;
static double resumed;

static double cpu_seconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void note(const char *name, long long count, MPI_Datatype type)
{
    int rank = 0, size = 0;
    char path[32];
    if (!list && PMPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS) {
        snprintf(path, sizeof path, "calls.%d", rank);
        list = fopen(path, "w");
        resumed = cpu_seconds();
    }
    if (!list || PMPI_Type_size(type, &size) ||
        fprintf(list, "%s %lld %.6f\n", name, count * size, cpu_seconds() - resumed) < 0)
        PMPI_Abort(MPI_COMM_WORLD, 1);
}

static int resume(int code)
{
    resumed = cpu_seconds();
    return code;
}

static long long sum_over_ranks(const int *counts, MPI_Comm ranks)
{
    int size = 0;
    long long sum = 0;
    if (PMPI_Comm_size(ranks, &size))
        PMPI_Abort(ranks, 1);
    for (int rank = 0; rank < size; rank++)
        sum += counts[rank];
    return sum;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Test(MPI_Request *request, int *is_done, MPI_Status *status)
{
    return resume(PMPI_Test(request, is_done, status));
}

int MPI_Iallreduce(const void *own, void *all, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm ranks, MPI_Request *request)
{
    note("allreduce", count, type);
    return PMPI_Iallreduce(own, all, count, type, operation, ranks, request);
}

int MPI_Allreduce(const void *own, void *all, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm ranks)
{
    note("allreduce", count, type);
    return resume(PMPI_Allreduce(own, all, count, type, operation, ranks));
}

int MPI_Ibcast(void *bytes, int count, MPI_Datatype type, int root, MPI_Comm ranks,
               MPI_Request *request)
{
    note("broadcast", count, type);
    return PMPI_Ibcast(bytes, count, type, root, ranks, request);
}

int MPI_Igather(const void *own, int count, MPI_Datatype type, void *all, int each,
                MPI_Datatype each_type, int root, MPI_Comm ranks, MPI_Request *request)
{
    note("gather", count, type);
    return PMPI_Igather(own, count, type, all, each, each_type, root, ranks, request);
}

int MPI_Igatherv(const void *own, int count, MPI_Datatype type, void *all, const int *each,
                 const int *places, MPI_Datatype each_type, int root, MPI_Comm ranks,
                 MPI_Request *request)
{
    note("gather", count, type);
    return PMPI_Igatherv(own, count, type, all, each, places, each_type, root, ranks, request);
}

int MPI_Allgather(const void *own, int count, MPI_Datatype type, void *all, int each,
                  MPI_Datatype each_type, MPI_Comm ranks)
{
    note("allgather", count, type);
    return resume(PMPI_Allgather(own, count, type, all, each, each_type, ranks));
}

/* In place, so it notes all ranks' bytes. */
int MPI_Allgatherv(const void *own, int count, MPI_Datatype type, void *all, const int *each,
                   const int *places, MPI_Datatype each_type, MPI_Comm ranks)
{
    note("allgather", sum_over_ranks(each, ranks), each_type);
    return resume(PMPI_Allgatherv(own, count, type, all, each, places, each_type, ranks));
}

int MPI_Iallgather(const void *own, int count, MPI_Datatype type, void *all, int each,
                   MPI_Datatype each_type, MPI_Comm ranks, MPI_Request *request)
{
    note("allgather", count, type);
    return PMPI_Iallgather(own, count, type, all, each, each_type, ranks, request);
}

int MPI_Ialltoall(const void *own, int count, MPI_Datatype type, void *all, int each,
                  MPI_Datatype each_type, MPI_Comm ranks, MPI_Request *request)
{
    int size = 0;
    const int code = PMPI_Comm_size(ranks, &size);
    note("all-to-all", (long long)count * size, type);
    return code ? code : PMPI_Ialltoall(own, count, type, all, each, each_type, ranks, request);
}

int MPI_Ialltoallv(const void *own, const int *counts, const int *places, MPI_Datatype type,
                   void *all, const int *each, const int *each_places, MPI_Datatype each_type,
                   MPI_Comm ranks, MPI_Request *request)
{
    note("all-to-all", sum_over_ranks(counts, ranks), type);
    return PMPI_Ialltoallv(own, counts, places, type, all, each, each_places, each_type, ranks,
                           request);
}

int MPI_Isend(const void *bytes, int count, MPI_Datatype type, int rank, int tag, MPI_Comm ranks,
              MPI_Request *request)
{
    note("send", count, type);
    return PMPI_Isend(bytes, count, type, rank, tag, ranks, request);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
