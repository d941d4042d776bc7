/* npy.h - the header of a NumPy array, alone or inside a .npz. */
#ifndef IO_ARRAYS_NPY_H
#define IO_ARRAYS_NPY_H
#include "io/arrays/raw.h"

raw_header_reader npy_read_header;

#endif
