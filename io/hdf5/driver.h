/* driver.h - lets HDF5 write into a draft. */
#ifndef IO_HDF5_DRIVER_H
#define IO_HDF5_DRIVER_H
#include <hdf5.h>

#include "io/output/draft.h"

/* The draft must outlast the file that is opened with these access properties. */
bool driver_choose(hid_t access, struct draft *draft);

/* Until the next call, what HDF5 writes straight from this memory is final. It may come back to
 * anything else. */
void driver_expect_final(const void *bytes, size_t size);

#endif
