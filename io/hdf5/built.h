/* built.h - whether this build has HDF5. Only the library may lack it; see absent.c. */
#ifndef IO_HDF5_BUILT_H
#define IO_HDF5_BUILT_H
#include <stdbool.h>

#include "io/format.h"

bool hdf5_is_built(void);

/* These go by a file's signature or name, so they need no HDF5. */
bool hdf5_recognise(const struct probe *probe);
bool matlab_recognise(const struct probe *probe);

#endif
