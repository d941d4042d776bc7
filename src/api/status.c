#include "api/status.h"

#include <string.h>

#include "core/version.h"
#include "io/hdf5/built.h"
#include "kernels/shared_gpu.h"
#include "mpi/host.h"

_Static_assert((int)WARPKIN_FAILED == ERR_OTHER && (int)WARPKIN_BAD_USAGE == ERR_USAGE &&
                   (int)WARPKIN_BAD_INPUT == ERR_INPUT &&
                   (int)WARPKIN_NO_RESOURCE == ERR_RESOURCE && (int)WARPKIN_STOPPED == ERR_STOPPED,
               "the statuses are the exit codes");

static _Thread_local struct error latest;

int status_publish(int rc, const struct error *err)
{
    if (rc)
        latest = *err;
    return rc == ERR_ELSEWHERE ? WARPKIN_FAILED : rc;
}

int status_take_sized(void *own, size_t size, const void *given, const char *type,
                      struct error *err)
{
    enum { LARGEST = 4096 }; /* so that a size that was never set is refused */
    size_t given_size = 0;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < size || given_size > LARGEST)
        return fail(err, ERR_USAGE, "a %s has the size %zu; set that field to its sizeof", type,
                    given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return fail(err, ERR_USAGE,
                        "a %s uses fields that warpkin " WARPKIN_VERSION
                        " does not have; use a later library",
                        type);
    memcpy(own, given, size);
    return 0;
}

const char *warpkin_message(void)
{
    return latest.message;
}

const char *warpkin_version(void)
{
    return WARPKIN_VERSION;
}

int warpkin_has(const char *feature)
{
    return feature && ((strcmp(feature, "cuda") == 0 && cuda_is_built()) ||
                       (strcmp(feature, "mpi") == 0 && mpi_is_built()) ||
                       (strcmp(feature, "hdf5") == 0 && hdf5_is_built()));
}
