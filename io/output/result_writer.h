/* result_writer.h - the state of a result that is being written, and what each output format
 * provides. */
#ifndef IO_OUTPUT_RESULT_WRITER_H
#define IO_OUTPUT_RESULT_WRITER_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "core/error.h"
#include "io/output/atomic.h"
#include "io/output/label_list.h"
#include "io/output/staging.h"
#include "io/output/warning_log.h"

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

/* The most columns of a table, apart from those that it has for each class. */
enum { MAX_COLUMNS = 24 };

/* An output format's own struct has this as its first member. */
struct result {
    const struct result_writer *writer;
    struct atomic_file file; /* unused for standard output */
    /* `file`, or a file in the checkpoint store; with neither, its descriptor is -1. */
    struct staging_file staging;
    /* The staging file is not the result itself: `finish` prints the result from it. */
    bool is_printed;
    /* Polled while a large result is committed, which then fails with ERR_STOPPED. The caller sets
     * it after opening; NULL means never. */
    bool (*should_stop)(void);
    struct column *columns; /* their names are borrowed */
    int column_count;
    /* How many of the last columns leave the file's layout as it is without them. A checkpoint does
     * not name those, so that one from before they were added resumes. */
    int implied_columns;
    /* How many of the last columns a release did not write. A checkpoint does not name those
     * either. If it was taken without them, the table goes on without them. */
    int added_columns;
    char **attributes; /* alternating names and values, written at the commit */
    int64_t attribute_count, attribute_capacity;
    /* The caller may set these after opening. HDF5 gets them at the commit. */
    struct warning_log *warnings;
    struct label_list label_lists[MOST_LABEL_LISTS];
    int label_list_count;
};

struct result_writer {
    const char *format; /* the name of the staging file's format */
    size_t size;
    int (*start)(struct result *, struct error *); /* continues from what the staging file holds */
    int (*add_row)(struct result *, const union cell *, struct error *);
    int (*add_numbers)(struct result *, const void *, int64_t rows, struct error *); /* optional */
    int (*describe)(struct result *, const char *name, const char *value, struct error *);
    int (*flush)(struct result *,
                 /* Leaves the staging file in a state that `start` can continue from. */
                 struct error *);
    int (*finish)(struct result *, struct error *);
    void (*release)(struct result *);
};

extern const struct result_writer result_csv, result_hdf5, result_paf;

/* Writes a field of CSV, in quotes if it needs them. */
void csv_put_text(const char *text, FILE *stream);

#endif
