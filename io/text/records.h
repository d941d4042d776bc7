/* records.h - any text format that has one series on a line.
 *
 * Opening indexes the file, and reading parses only the lines asked for, so nothing holds the whole
 * set. Both use every thread. A format supplies its header and how to take one line apart. */
#ifndef IO_TEXT_RECORDS_H
#define IO_TEXT_RECORDS_H
#include "io/dataset.h"
#include "io/text/lines.h"

struct record {
    int64_t channels;
    int64_t length; /* without the missing values that pad its end */
    struct text label;
};

/* Each format's own description of a file begins with this. Its functions run on many threads. */
struct dialect {
    /* Whether a line holds no series, as a comment does. */
    bool (*is_empty)(const struct dialect *, struct text line);
    struct text (*clean)(struct text line); /* may be NULL; the others get what it returns */
    /* Checks a line's structure without reading its numbers. */
    int (*measure)(const struct dialect *, struct text line, struct record *, struct error *);
    /* Fills channels x length values from a line that was measured. */
    int (*parse)(const struct dialect *, struct text line, const struct record *, double *values,
                 struct error *);
    char decimal_mark;
    bool heeds_axes;
    bool doubts_gaps;       /* a blank line might have been meant as a missing sample */
    struct labels declared; /* if it has any, the only classes allowed */
};

/* Reads a header from the start of the file, says in `dataset` what it understood, and leaves
 * `lines` at the first series. */
typedef int header_reader(struct lines *lines, const struct read_options *, struct dialect *,
                          struct dataset *dataset, struct error *);

/* Opens `path` with a zeroed dialect of `dialect_size` bytes, which `read_header` fills. */
int records_open(const char *path, const struct read_options *options, header_reader *read_header,
                 size_t dialect_size, struct dataset *dataset, struct error *err);

/* The dialect of a set that records_open has just opened. */
const struct dialect *records_dialect(const struct dataset *dataset);

/* Gives the lines before @data that start with @ to `take`, as keyword and remainder, and leaves
 * `lines` after @data. Lines that start with # or % are comments. */
int records_read_keywords(struct lines *lines,
                          int (*take)(void *, struct text, struct text, struct error *),
                          void *context, struct error *err);

/* Whether a text file's first line after its comments starts with one of `keywords`. */
bool records_start_with(const char *path, const char *const *keywords);

#endif
