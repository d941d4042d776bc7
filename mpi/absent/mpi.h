/* mpi.h - stands in for MPI's header in a library that is built without it.
 *
 * Every team is then serial, and a serial team calls no MPI. So each call here only fails. */
#ifndef MPI_ABSENT_MPI_H
#define MPI_ABSENT_MPI_H
#include <stddef.h>

#define MPI_VERSION 0

typedef int MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request, MPI_Fint;
typedef long long MPI_Count;

enum { MPI_SUCCESS, MPI_ERR_OTHER, MPI_MAX_ERROR_STRING = 8 };
enum { MPI_COMM_NULL, MPI_COMM_TYPE_SHARED, MPI_INFO_NULL, MPI_ERRORS_RETURN };
enum { MPI_DATATYPE_NULL, MPI_BYTE, MPI_DOUBLE, MPI_INT64_T, MPI_UINT64_T };
enum { MPI_OP_NULL, MPI_MAX, MPI_MIN, MPI_SUM };
enum { MPI_REQUEST_NULL, MPI_ANY_SOURCE, MPI_THREAD_MULTIPLE };
#define MPI_IN_PLACE NULL
#define MPI_STATUS_IGNORE NULL

static inline int mpi_absent(int first, ...)
{
    (void)first;
    return MPI_ERR_OTHER;
}

#define MPI_Comm_f2c(handle) (handle)
#define MPI_Allgatherv(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Allreduce(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_dup(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_free(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_rank(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_set_errhandler(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_size(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_split(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Comm_split_type(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Error_string(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Finalized(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Iallgather(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Iallreduce(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Ialltoall(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Ialltoallv(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Ibcast(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Igather(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Igatherv(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Initialized(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Iprobe(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Irecv(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Isend(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Op_create(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Op_free(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Query_thread(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Request_free(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Test(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Type_commit(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Type_contiguous(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Type_free(...) mpi_absent(0, __VA_ARGS__)
#define MPI_Type_size_x(...) mpi_absent(0, __VA_ARGS__)

#endif
