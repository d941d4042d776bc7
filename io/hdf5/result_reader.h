/* result_reader.h - a result in HDF5, read back in pieces of bounded size.
 *
 * Every message names the file. */
#ifndef IO_HDF5_RESULT_READER_H
#define IO_HDF5_RESULT_READER_H
#include "core/range.h"
#include "io/output/result.h"

struct result_reader;

/* For messages that say what a report takes. */
#define RESULTS_WITH_PAGES                                                                         \
    "what classify, regress, cluster, knn, matrix, search, profile or join wrote"

/* Refuses any other file, and a later format version. Close the reader even on failure. */
int result_reader_open(const char *path, struct result_reader **reader, struct error *err);

/* Reads a text attribute, which the caller frees even on failure. `*text` is NULL if the result has
 * no such attribute. */
int result_reader_text(const struct result_reader *reader, const char *name, char **text,
                       struct error *err);

bool result_reader_has(const struct result_reader *reader, const char *column);

/* A dataset, or with 0 axes a text attribute. */
struct result_entry {
    const char *name; /* valid only during the call */
    int axes;
    enum column_type type; /* never COLUMN_LONG_TEXT */
    bool is_single;        /* its reals have 32 bits */
};

/* Visits all, by name. */
typedef int entry_visitor(void *context, const struct result_entry *, struct error *);
int result_reader_list(const struct result_reader *reader, entry_visitor *visit, void *context,
                       struct error *err);

/* The sizes of a dataset that must have `rank` axes: 1 for a column, 2 for a matrix. */
int result_reader_sizes(const struct result_reader *reader, const char *name, int rank,
                        int64_t *sizes, struct error *err);

/* Receives one row. Its texts are valid only during the call. */
typedef int row_visitor(void *context, const union cell *cells, struct error *);

/* Reads `rows` of some columns, each as the type asked for. Integers can be read as text. */
int result_reader_visit(const struct result_reader *reader, const struct column *columns, int count,
                        struct range rows, row_visitor *visit, void *context, struct error *err);

/* Reads a rectangle of a matrix, row after row. */
int result_reader_rows(const struct result_reader *reader, const char *name, struct range rows,
                       struct range columns, double *values, struct error *err);

/* Accepts NULL. */
void result_reader_close(struct result_reader *reader);

#endif
