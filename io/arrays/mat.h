/* mat.h - MATLAB files. Classic ones are read through matio; v7.3 is HDF5. */
#ifndef IO_ARRAYS_MAT_H
#define IO_ARRAYS_MAT_H
#include "core/labels.h"

/* Reads a variable of characters or cells, from a file of either kind. */
int mat_read_text_labels(const char *path, const char *name, struct labels *labels,
                         struct error *err);

/* matio takes a truncated or damaged classic file for a whole one, so this checks it first. It sets
 * the uncompressed size of the largest variable. */
int mat_check_whole(const char *path, int64_t *largest, struct error *err);

#endif
