/* result.h - a table of results, streamed to CSV, HDF5 or PAF and published atomically. */
#ifndef IO_OUTPUT_RESULT_H
#define IO_OUTPUT_RESULT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "core/error.h"
#include "io/output/atomic.h"

enum column_type {
    COLUMN_INTEGER,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_LONG_TEXT /* stored at its own length */
};

struct column {
    const char *name;
    enum column_type type;
    size_t text_size; /* the most bytes that a cell of text has; at least 1 */
};

union cell {
    int64_t integer;
    double real;
    const char *text;
};

enum { MAX_COLUMNS = 24 };

/* See journal.h. */
struct journal {
    struct vault *vault;
    char *held;
    int64_t size, capacity;
};

/* Each kind of file's own state begins with this. */
struct result {
    const struct result_writer *writer;
    struct atomic_file file; /* unused for standard output */
    struct column columns[MAX_COLUMNS];
    int column_count;
    struct journal journal;
};

struct result_writer {
    size_t size;
    int (*start)(struct result *, struct error *);
    int (*add_row)(struct result *, const union cell *, struct error *);
    int (*describe)(struct result *, const char *name, const char *value, struct error *);
    int (*finish)(struct result *, struct error *);
    void (*release)(struct result *);
};

extern const struct result_writer result_csv, result_hdf5, result_paf;

bool path_is_standard_output(const char *path);
bool path_is_hdf5(const char *path);
bool path_is_paf(const char *path);

/* Whether `path` is "-" or has the extension of a result file. */
bool result_path_is_valid(const char *path);

/* With a NULL path it sets *result to NULL, and the calls below accept that and do nothing. Close
 * the result even if this fails. */
int result_open(const char *path, const struct column *columns, int column_count,
                struct result **result, struct error *err);

int result_add_row(struct result *result, const union cell *cells, struct error *err);

/* Records a fact about the run, where the format has a place for it. */
int result_describe(struct result *result, const char *name, const char *value, struct error *err);

/* The same for a text that `print` writes. */
int result_describe_printed(struct result *result, const char *name,
                            void (*print)(const void *context, FILE *), const void *context,
                            struct error *err);

int result_commit(struct result *result, struct error *err);

/* Discards the table, unless it was committed. */
void result_close(struct result *result);

#endif
