#include "io/hdf5/built.h"

#include <string.h>

bool hdf5_is_built(void)
{
#ifdef WITHOUT_HDF5
    return false;
#else
    return true;
#endif
}

bool hdf5_recognise(const struct probe *probe)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    const size_t size = sizeof signature - 1, user_block = 512;
    return !memcmp(probe->head, signature, size) ||
           !memcmp(probe->head + user_block, signature, size) ||
           ((probe_has_extension(probe, ".h5") || probe_has_extension(probe, ".hdf5")) &&
            memchr(probe->head, '\0', PROBE_BYTES));
}

bool matlab_recognise(const struct probe *probe)
{
    return memcmp(probe->head, "MATLAB 7.3", strlen("MATLAB 7.3")) == 0;
}
