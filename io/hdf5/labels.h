/* labels.h - labels to and from an HDF5 dataset. */
#ifndef IO_HDF5_LABELS_H
#define IO_HDF5_LABELS_H
#include "io/arrays/array.h"
#include "io/hdf5/library.h"
#include "io/output/label_list.h"

/* Reads a vector of numbers, strings or enum members as labels. `array` gives its name and
 * sizes. */
int hdf5_read_labels(hid_t dataset, const struct array *array, struct labels *labels,
                     struct error *err);

/* Stores integers if every label is one and the list allows it, and strings if not. `path` is for
 * messages. */
int hdf5_write_label_list(hid_t file, const struct label_list *list, const char *path,
                          struct error *err);

#endif
