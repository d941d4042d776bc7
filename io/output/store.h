/* store.h - writes a data set as HDF5, a piece at a time, and publishes it atomically. */
#ifndef IO_OUTPUT_STORE_H
#define IO_OUTPUT_STORE_H
#include "core/labels.h"
#include "core/series.h"

struct store;

/* `shape` must outlive the store. Close it even if this fails. */
int store_open(const char *path, const struct shape *shape, enum precision precision,
               const char *command_line, struct store **store, struct error *err);

/* `values` is in the order of core/series.h. */
int store_write(struct store *store, struct range rows, const double *values, struct error *err);

int store_write_labels(struct store *store, const char *name, const struct labels *labels,
                       struct error *err);

int store_commit(struct store *store, struct error *err);

/* Discards the file, unless it was committed. Accepts NULL. */
void store_close(struct store *store);

#endif
