#include "mpi/status_message.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* MPI need not align its own buffers for a type that it knows only as bytes. */
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void combine(void *more, void *all, int *count, MPI_Datatype *type)
{
    (void)type;
    for (size_t at = 0; at < (size_t)*count * sizeof(struct status_message);
         at += sizeof(struct status_message)) {
        struct status_message from, to;
        memcpy(&from, (char *)more + at, sizeof from);
        memcpy(&to, (char *)all + at, sizeof to);
        to.failing_rank = fmin(to.failing_rank, from.failing_rank);
        for (int i = 0; i < TOTALS_SIZE; i++) {
            to.totals.sums[i] += from.totals.sums[i];
            to.totals.largest[i] = fmax(to.totals.largest[i], from.totals.largest[i]);
        }
        memcpy((char *)all + at, &to, sizeof to);
    }
}

int status_reduction_open(struct status_reduction *self)
{
    int code = MPI_Type_contiguous(sizeof(struct status_message), MPI_BYTE, &self->type);
    code = code ? code : MPI_Type_commit(&self->type);
    return code ? code : MPI_Op_create(combine, true, &self->operation);
}

int status_reduction_close(struct status_reduction *self)
{
    const int code = MPI_Op_free(&self->operation);
    return code ? code : MPI_Type_free(&self->type);
}
