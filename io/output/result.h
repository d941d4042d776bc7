/* result.h - a table of results, streamed to CSV, HDF5 or PAF and published atomically. */
#ifndef IO_OUTPUT_RESULT_H
#define IO_OUTPUT_RESULT_H
#include <stdio.h>

#include "io/output/result_writer.h"

bool path_is_standard_output(const char *path);
bool path_is_hdf5(const char *path);
bool path_is_paf(const char *path);

/* Whether `path` is "-" or has the extension of a result file. */
bool result_path_is_valid(const char *path);

/* With a NULL path it sets *result to NULL, and the calls below accept that and do nothing. Close
 * the result even if this fails. */
int result_open(const char *path, const struct column *columns, int column_count,
                struct result **result, struct error *err);

/* Like result_open, but with the given writer instead of the one that the path's extension
 * selects. */
int result_open_with(const struct result_writer *writer, const char *path, struct result **result,
                     struct error *err);

/* Makes such a result a table. */
int result_set_columns(struct result *result, const struct column *columns, int count,
                       struct error *err);

/* Before result_start. Rows may still have their cells. */
void result_drop_added_columns(struct result *result);

/* For dry runs: sends a result that would go to standard output to /dev/null. Do not commit such a
 * result. */
int result_mute(struct result *result, struct error *err);

/* The result's name for messages. `result` must not be NULL. */
const char *result_name(const struct result *result);

/* Call before the first row. With a checkpoint store, call it after staging_recover. */
int result_start(struct result *result, struct error *err);

/* Fails if there is too little disk space for a staging file of `staging_bytes` and, where it is
 * printed or copied from that, a result of `result_bytes`. */
int result_check_disk(const struct result *result, double staging_bytes, double result_bytes,
                      struct error *err);

int result_add_row(struct result *result, const union cell *cells, struct error *err);

/* Adds `rows` rows that have at most MAX_COLUMNS columns, and none of text. `cells` holds their
 * union cells, row after row. */
int result_add_numbers(struct result *result, const void *cells, int64_t rows, struct error *err);

/* Makes the rows written so far part of the checkpoint store's next commit. */
int result_save(struct result *result, struct error *err);

/* Waits until the rows written so far are on the disk. Not for NULL, or for standard output unless
 * it is muted. */
int result_sync(struct result *result, struct error *err);

/* Records an attribute of the run, if the format has attributes. */
int result_describe(struct result *result, const char *name, const char *value, struct error *err);

/* Like result_describe, with the value that `print` writes. */
int result_describe_printed(struct result *result, const char *name,
                            void (*print)(const void *context, FILE *), const void *context,
                            struct error *err);

/* Finishes the result and publishes it. May return ERR_STOPPED; see should_stop. */
int result_commit(struct result *result, struct error *err);

/* Discards the table, unless it was committed. */
void result_close(struct result *result);

#endif
